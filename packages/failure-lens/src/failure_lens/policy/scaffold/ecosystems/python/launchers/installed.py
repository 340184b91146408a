"""Poetry and PDM."""

from collections.abc import Mapping
from typing import NamedTuple

from failure_lens.policy.scaffold.ecosystems.python.launchers.base import (
    Argv,
    own_venv,
    start_through,
)
from failure_lens.policy.scaffold.ecosystems.python.manifest import Manifest


class Manager(NamedTuple):
    """A manager, and the kinds of requirements that it installs."""

    name: str
    installed_kinds: tuple[str, ...]  # what a plain `install` brings
    options: Mapping[str, str]  # how to ask for each other kind


POETRY = Manager(
    "poetry", ("main", "poetry", "group"), {"optional poetry": "--with", "extra": "--extras"}
)
PDM = Manager("pdm", ("main", "group"), {"extra": "--group"})


class Installed:
    """Runs tools in the environment that a manager's `install` has made."""

    def __init__(self, manager: Manager, manifest: Manifest) -> None:
        self._manager = manager
        self._manifest = manifest

    def start(self, program: str) -> Argv | None:
        """Return the words that start a tool, or None if the tool is not there."""
        return start_through((self._manager.name, "run"), program, self._is_installed(program))

    def advise_setup(self) -> None:
        """Tell the user how to make the environment, unless there is one."""
        if not own_venv(self._manifest):
            self._manifest.folder.needs_setup(self._manager.name, "install", *self._for_pytest())

    def _for_pytest(self) -> list[str]:
        """Return the option that installs pytest, if a plain `install` does not."""
        if self._is_installed("pytest"):
            return []
        for each in self._manifest.providing("pytest"):
            if each.kind in self._manager.options:
                return [self._manager.options[each.kind], each.name]
        return []

    def _is_installed(self, program: str) -> bool:
        kinds = [each.kind for each in self._manifest.providing(program)]
        return any(kind in self._manager.installed_kinds for kind in kinds)
