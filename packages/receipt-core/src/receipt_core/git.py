"""Asking git, and finding the repository that a folder belongs to."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from receipt_core.errors import ReceiptError

if TYPE_CHECKING:
    from subprocess import Popen

# The user's own settings, such as `safe.directory` in a CI container.
_KEPT_VARIABLES = ("GIT_CONFIG_", "GIT_EXEC_PATH")


class GitError(ReceiptError):
    """git is missing, or refused."""


class Repository(NamedTuple):
    """One worktree of a repository."""

    top: Path  # of this worktree
    common: Path  # the git folder that all worktrees share, and so the repository's identity
    private: Path  # the git folder of this worktree, which holds its HEAD and its index

    @property
    def main(self) -> Path:
        """The top of the main worktree, or of this one if the repository is bare or a submodule."""
        if self.common.name == ".git":
            return self.common.parent
        return self.top


def environment() -> dict[str, str]:
    """Return the variables to run git with.

    Inside a git hook, inherited `GIT_*` variables would point it at another repository or index.
    """
    variables = {"GIT_OPTIONAL_LOCKS": "0"}
    for name, value in os.environ.items():
        if not name.startswith("GIT_") or name.startswith(_KEPT_VARIABLES):
            variables[name] = value
    return variables


def start_git(
    folder: Path, *arguments: str, variables: Mapping[str, str] | None = None
) -> "Popen[bytes]":
    """Start a git command with a pipe on each stream. `variables` add to its environment."""
    import subprocess  # noqa: PLC0415 (slow to load, and many callers only find a repository)

    try:
        return subprocess.Popen(
            # The monitor is a program that the repository names, and it can miss an edit.
            ["git", "-C", folder, "-c", "core.fsmonitor=", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=environment() | dict(variables or {}),
        )
    except FileNotFoundError:
        raise GitError("git is not installed.") from None


def git(
    folder: Path, *arguments: str, stdin: bytes = b"", variables: Mapping[str, str] | None = None
) -> bytes:
    """Run a git command and return its output, or raise `GitError`."""
    with start_git(folder, *arguments, variables=variables) as process:
        output, complaint = process.communicate(stdin)
    if process.returncode:
        subcommand = next(word for word in arguments if word[0] != "-" and "=" not in word)
        raise GitError(f"git {subcommand} failed: {complaint.decode(errors='replace').strip()}")
    return output


def git_fields(folder: Path, *arguments: str) -> list[str]:
    """Run a git command that was given `-z`, and return the fields that it printed."""
    return os.fsdecode(git(folder, *arguments)).split("\0")[:-1]


def find_repository(folder: Path) -> Repository | None:
    """Find the repository around a folder by git's own pointer files, without running git."""
    folder = folder.resolve()
    for top in (folder, *folder.parents):
        private = top / ".git"
        if private.is_file():
            private = top / _read_pointer(private).removeprefix("gitdir: ")
        if not (private / "HEAD").is_file():
            continue
        common = private
        if (private / "commondir").is_file():
            common = private / _read_pointer(private / "commondir")
        return Repository(top, common.resolve(), private)
    return None


def is_other_worktree(folder: Path, outer_folders: Iterable[Path]) -> bool:
    """Tell whether a folder is the top of another checkout of an outer folder's repository."""
    nested = find_repository(folder)
    if not nested or nested.top != folder:
        return False
    outer_repositories = filter(None, map(find_repository, outer_folders))
    return any(outer.common == nested.common for outer in outer_repositories)


def counterpart(folder: Path, root: Path) -> Path:
    """Return where `folder` is in the worktree around `root`, or `root` if it is not below it."""
    folder = folder.resolve()
    folder = _in_worktree_around(folder, root) or folder
    if folder.is_relative_to(root) and folder.is_dir():
        return folder
    return root


def in_worktree(home: Path, project: str | None) -> Path:
    """Return where `home` is in the worktree that a tool's `project` argument names.

    A folder of another repository is refused.
    """
    home = home.resolve()
    if not project:
        return home
    if "\0" in project or not (home / project).is_dir():
        raise ReceiptError(f"project: there is no folder {project}.")
    asked = (home / project).resolve()
    moved = _in_worktree_around(home, asked)
    if moved:
        return moved
    if asked == home or (asked.is_relative_to(home) and not find_repository(home)):
        return home
    raise ReceiptError(
        f"project: {project} is not a worktree of the repository "
        f"that this server started in, {home}."
    )


def _in_worktree_around(folder: Path, other: Path) -> Path | None:
    """Return a folder's place in the worktree around `other`, if both are of one repository."""
    ours = find_repository(folder)
    theirs = find_repository(other)
    if ours and theirs and ours.common == theirs.common:
        return theirs.top / folder.relative_to(ours.top)
    return None


def _read_pointer(file: Path) -> str:
    return os.fsdecode(file.read_bytes()).rstrip("\r\n")
