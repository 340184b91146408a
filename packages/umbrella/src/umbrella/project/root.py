"""Where a project's policy, settings and receipts are."""

import os
from functools import cached_property
from pathlib import Path

from failure_lens.policy.parsing import MAX_BYTES, find_root
from failure_lens.runs.checkout import STATE as LENS_STATE
from failure_lens.runs.checkout import Checkout
from receipt_core.commands import command
from receipt_core.errors import ReceiptError
from receipt_core.git import find_repository
from receipt_core.text import decode_settings
from umbrella.project.config import CONFIG_NAME, SCOPE_STATE, ScopePin, parse_config

STATE = ".umbrella"


class Project:
    """The project around a folder. `here` is where the reader of its advice stands."""

    def __init__(self, folder: str | os.PathLike[str], here: Path | None = None) -> None:
        if not os.path.isdir(folder):
            raise ReceiptError(f"There is no folder {os.fspath(folder)}.")
        self.start = Path(folder).resolve()
        self.repository = find_repository(self.start)
        self.root = find_root(self.start) or self._root_without_policy()
        self.checkout = Checkout(self.root)
        self._here = here or Path.cwd()

    def _root_without_policy(self) -> Path:
        """The policy may have been deleted. In the home folder, state is about some other work."""
        found = find_root(self.start, (CONFIG_NAME, STATE, LENS_STATE, SCOPE_STATE))
        is_ours = found and (
            found.is_relative_to(self.repository.top) if self.repository else found != Path.home()
        )
        return found if found and is_ours else self.start

    @cached_property
    def main_root(self) -> Path:
        """The same project in the main worktree."""
        repository = find_repository(self.root)
        main = repository.main / self.root.relative_to(repository.top) if repository else self.root
        return main if main.is_dir() else self.root

    def config_text(self) -> str | None:
        path = self.root / CONFIG_NAME
        if not os.path.lexists(path):
            return None
        if path.is_symlink() or not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise ReceiptError(
                f"{CONFIG_NAME} must be a file of at most {MAX_BYTES:,} bytes, and no link."
            )
        return decode_settings(path.read_bytes(), CONFIG_NAME)

    def pin(self) -> ScopePin | None:
        """As the settings have it now. If they are broken, `verify` says so."""
        try:
            return next(iter(parse_config(self.config_text() or "").pins), None)
        except ReceiptError:
            return None

    def scope_state(self, pin: ScopePin | None) -> Path:
        """The nearest state that exists. A worktree with none shares the main one's, as documents are not code."""
        below = [
            folder
            for folder in (self.start, *self.start.parents)
            if folder.is_relative_to(self.root)
        ]
        folders = [self.root, self.main_root] if pin else [*below, self.main_root]
        name = pin.state if pin else SCOPE_STATE
        return next(
            (folder / name for folder in folders if (folder / name).is_dir()), self.root / name
        ).resolve()

    def current_scope_state(self) -> Path:
        return self.scope_state(self.pin())

    def lens(self, *arguments: object) -> str:
        is_here = (find_root(self._here) or self._here) == self.root
        return command("failure-lens", *(() if is_here else ("--project", self.root)), *arguments)

    def path(self, name: str) -> str:
        """A file of the project, for a command."""
        return name if self._here == self.root else str(self.root / name)

    def git(self, *arguments: object) -> str:
        return command("git", *(() if self._here == self.root else ("-C", self.root)), *arguments)
