"""Giving a copy what git ignores: installed dependencies, generated files and build products."""

import os
import shutil
from pathlib import Path

from receipt_core.git import git
from receipt_core.state import STATE_FOLDERS

# A cache would only carry the original's results into the copy.
_LEFT_BEHIND = (
    *STATE_FOLDERS,
    *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"),
    *(".tox", ".nox", ".cache", ".vite", ".vite-temp", "incremental"),
)
_MAX_COPIED_BYTES = 500_000_000  # of one ignored file or folder


class Dependencies:
    """Links or copies the ignored files of the tree at `top` into `copy`."""

    def __init__(self, top: Path, copy: Path) -> None:
        self._top = top
        self._copy = copy
        self.left_out: list[str] = []  # too large to copy, or unreadable
        self.cargo_target: Path | None = None

    def bring(self, git_folder: Path | None) -> None:
        """Make every ignored path available. `git_folder` stands in for a tree that has none."""
        where = (f"--git-dir={git_folder}", "--work-tree=.") if git_folder else ()
        options = ("--others", "--ignored", "--exclude-standard", "--directory")
        listed = os.fsdecode(git(self._top, *where, "ls-files", "-z", *options))
        for path in sorted(filter(None, listed.split("\0"))):
            try:
                self._bring(self._top / path, self._copy / path)
            except OSError:
                self.left_out.append(path)

    def _bring(self, source: Path, destination: Path) -> None:
        is_left_behind = not set(source.relative_to(self._top).parts).isdisjoint(_LEFT_BEHIND)
        if is_left_behind or os.path.lexists(destination):
            return
        destination.parent.mkdir(parents=True, exist_ok=True)
        if source.name == "node_modules" and source.is_dir():
            self._link_packages(source, destination)
        elif source.is_symlink() or (source / "pyvenv.cfg").exists():
            self._link(source, destination)
        elif not _is_smaller(source, _MAX_COPIED_BYTES):
            self.left_out.append(source.relative_to(self._top).as_posix())
        elif source.is_dir():
            self._copy_folder(source, destination)
        elif source.is_file():
            shutil.copy2(source, destination)

    def _copy_folder(self, source: Path, destination: Path) -> None:
        """Copy a folder with its files' times, so that a build redoes only the project's own."""
        if (source / ".git").exists():
            return  # another checkout, such as an agent's worktree
        if (source / ".rustc_info.json").exists():
            self.cargo_target = self.cargo_target or destination
        destination.mkdir()
        for child in source.iterdir():
            if child.is_file() and not child.is_symlink():
                shutil.copy2(child, destination / child.name)
            else:
                self._bring(child, destination / child.name)

    def _link_packages(self, source: Path, destination: Path) -> None:
        """Link each package apart, so that a workspace's own can lead into the copy."""
        destination.mkdir()
        for entry in source.iterdir():
            if entry.name in _LEFT_BEHIND:
                continue
            if entry.name.startswith("@") or entry.name == ".bin":
                self._link_packages(entry, destination / entry.name)
            elif entry.is_symlink() or entry.is_dir():
                self._link(entry, destination / entry.name)
            else:
                shutil.copy2(entry, destination / entry.name)

    def _link(self, source: Path, destination: Path) -> None:
        """Link to what is installed. A link into the project itself leads into the copy."""
        target = source.resolve()
        if source.is_symlink() and target.is_relative_to(self._top):
            inside = target.relative_to(self._top)
            if "node_modules" not in inside.parts and not (target / "pyvenv.cfg").exists():
                target = self._copy / inside
        destination.symlink_to(target, target_is_directory=source.is_dir())


def _is_smaller(path: Path, limit: int) -> bool:
    """Tell whether what would be copied of a path is under the limit. It stops counting there."""
    size = path.lstat().st_size
    for folder, subfolders, files in os.walk(path):
        if "pyvenv.cfg" in files or ".git" in (*files, *subfolders):
            subfolders.clear()
            continue
        subfolders[:] = [name for name in subfolders if name not in (*_LEFT_BEHIND, "node_modules")]
        size += sum(os.lstat(os.path.join(folder, name)).st_size for name in files)
        if size > limit:
            return False
    return size <= limit
