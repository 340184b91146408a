"""Telling from `stat` that a file is as it was, so that it need not be read again."""

import errno
import os
import sys
from array import array
from operator import attrgetter

# No program can set ctime, so it gives away an edit that keeps the size and restores mtime.
_FIELDS = attrgetter("st_ctime_ns", "st_mtime_ns", "st_size", "st_ino", "st_mode")

ABSENT = -1  # no hash has this value
UNSURE = 0  # matches nothing: the file must be read
_FAILED = 1

_SECOND = 10**9


def signature(status: os.stat_result, now_ns: int) -> int:
    """To remember a file by. `now_ns` was taken before the `stat`.

    A file written within the present tick of the file system's clock could be written again with no trace.
    """
    changed = (
        status.st_mtime_ns if sys.platform == "win32" else status.st_ctime_ns
    )  # there, ctime is the birth
    tick = _SECOND // 20 if changed % _SECOND else 3 * _SECOND
    return hash(_FIELDS(status)) if changed < now_ns - tick else UNSURE


def signatures(paths: list[bytes]) -> bytes:
    """To compare with remembered ones, packed. This is most of the cost of a warm snapshot, so the loop stays in C."""
    found = array("q")
    remaining = map(hash, map(_FIELDS, map(os.lstat, paths)))
    while len(found) < len(paths):
        try:
            found.extend(remaining)
        except OSError as error:
            found.append(ABSENT if is_absence(error) else _FAILED)
    return found.tobytes()


def is_absence(error: OSError) -> bool:
    return error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)


def is_executable(status: os.stat_result) -> bool:
    return sys.platform != "win32" and bool(status.st_mode & 0o100)
