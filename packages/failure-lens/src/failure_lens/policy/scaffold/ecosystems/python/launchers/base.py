"""What all ways of starting a Python tool have in common."""

from pathlib import Path
from typing import Protocol

from failure_lens.policy.scaffold.ecosystems.python.manifest import Manifest
from failure_lens.policy.scaffold.project import is_on_path

Argv = tuple[str, ...]

# These stand for the interpreter and its own test runner, which every environment has.
BUILT_IN = {"python": ("python",), "unittest": ("python", "-m", "unittest")}
# These need none of the project's packages, so a copy on PATH will do.
_STANDALONE = ("ruff", "black", "isort")


class Launcher(Protocol):
    """A way to start the project's tools."""

    def start(self, program: str) -> Argv | None:
        """Return the words that start a tool, or None if the tool is not there."""

    def advise_setup(self) -> None:
        """Tell the user how to make the environment, if that is yet to be done."""


def own_venv(manifest: Manifest) -> Path | None:
    for folder in manifest.folder.upwards():
        if folder.first(".venv/pyvenv.cfg"):
            return folder.path / ".venv"
    return None


def start_through(runner: Argv, program: str, is_declared: bool) -> Argv | None:
    """Start a tool through a manager's `run`. Tests are proposed even if pytest is undeclared."""
    if program in BUILT_IN:
        return (*runner, *BUILT_IN[program])
    if is_declared or program == "pytest":
        return (*runner, program)
    return standalone(program)


def standalone(program: str) -> Argv | None:
    if program in _STANDALONE and is_on_path(program):
        return (program,)
    return None
