"""Running a command with a full disk, or without root's power to ignore file modes."""

import sys
from contextlib import contextmanager

import pytest

from tests.support import cli, program

FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
# This drops CAP_DAC_OVERRIDE and CAP_DAC_READ_SEARCH. For any other user it does nothing.
AS_A_USER = "import ctypes; [ctypes.CDLL(None).prctl(24, number, 0, 0, 0) for number in (1, 2)]"

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits")


def limited(limit, name, *arguments, **options):
    """Run a command under one of the limits above, whatever its exit code."""
    launcher = f"{limit}; import os, sys; os.execv(sys.argv[1], sys.argv[1:])"
    return cli(sys.executable, "-c", launcher, program(name), *arguments, code=None, **options)


@contextmanager
def read_only(*paths):
    for path in paths:
        path.chmod(0o500)
    try:
        yield
    finally:
        for path in paths:
            path.chmod(0o700)
