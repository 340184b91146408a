"""A policy and its checks."""

import json
import posixpath
from collections.abc import Mapping
from typing import NamedTuple

from receipt_core.digest import digest
from receipt_core.errors import ReceiptError
from receipt_core.text import join_some

ALL_FILES = ("**",)
PYTHON = "{python}"  # in `argv`, the project's interpreter
ONE_TEST = "{test}"  # in `only`, the name of one test
ALL_TESTS = "{tests}"  # in `only`, every name, with commas between them

_NAMES_SHOWN = 30


class Check(NamedTuple):
    """A configured command. The fields after `name` are the keys of its table in the policy."""

    name: str
    argv: tuple[str, ...]
    timeout_seconds: int = 60
    inputs: tuple[str, ...] = ALL_FILES
    cwd: str = "."
    pass_env: tuple[str, ...] = ()
    env: tuple[tuple[str, str], ...] = ()
    report: str | None = None
    tests: tuple[str, ...] = ()  # globs for test-side files that the gate's defaults miss
    only: tuple[str, ...] = ()  # the arguments that select a test
    sandbox: bool = False
    writable: tuple[str, ...] = ()

    def settings(self) -> dict[str, object]:
        """Return each value under its key in the policy file."""
        return {
            "argv": self.argv,
            "timeout_seconds": self.timeout_seconds,
            "inputs": self.inputs,
            "cwd": self.cwd,
            "pass_env": self.pass_env,
            "env": self.env,
            "report": self.report,
            "tests": self.tests,
            "only": self.only,
            "sandbox": self.sandbox,
            "writable": self.writable,
        }

    def key_digests(self) -> dict[str, str]:
        """Digest each key that bears on a run's result, without keeping what may be secret.

        Stored runs hold these. A key that came after the first release is left out while it has
        its default, so that runs from before it stay fresh.
        """
        settings = self.settings()
        del settings["tests"], settings["only"]
        if not self.sandbox:
            del settings["sandbox"], settings["writable"]
        return {key: digest(json.dumps(value))[:16] for key, value in settings.items()}

    def report_paths(self) -> tuple[str, ...]:
        """List where the report may be: under the check's `cwd`, or else under the root."""
        if not self.report:
            return ()
        under_cwd = posixpath.normpath(posixpath.join(self.cwd, self.report))
        if under_cwd == self.report:
            return (self.report,)
        return (under_cwd, self.report)


class Policy(NamedTuple):
    """The checks of a project, as one version of its policy file has them."""

    name: str  # of the file
    text: str
    checks: Mapping[str, Check]

    def check(self, name: str) -> Check:
        """Return the check of this name, or raise an error that lists the others."""
        if name not in self.checks:
            names = join_some(list(self.checks), _NAMES_SHOWN)
            raise ReceiptError(f"There is no check {name!r}. {self.name} has: {names}.")
        return self.checks[name]
