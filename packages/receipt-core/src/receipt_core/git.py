"""Asking git, and finding the repository that a folder belongs to."""

import os
from pathlib import Path
from typing import NamedTuple

from receipt_core.errors import ReceiptError

_SETTINGS = (
    "GIT_CONFIG_",
    "GIT_EXEC_PATH",
)  # the user's own, such as `safe.directory` in a CI container


class GitError(ReceiptError):
    """git is missing, or refused."""


class Repository(NamedTuple):
    top: Path  # of this worktree
    common: Path  # the git folder that all worktrees share, and so the repository's identity

    @property
    def main(self) -> Path:
        """The top of the main worktree. This one stands in when the repository is bare or a submodule."""
        return self.common.parent if self.common.name == ".git" else self.top


def environment() -> dict[str, str]:
    """Inside a git hook, inherited `GIT_*` variables would point git at another repository or index."""
    kept = {
        key: value
        for key, value in os.environ.items()
        if not key.startswith("GIT_") or key.startswith(_SETTINGS)
    }
    return kept | {"GIT_OPTIONAL_LOCKS": "0"}


def git(folder: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    """The output of a git command."""
    import subprocess  # slow to load, and many callers only want `find_repository`

    try:
        done = subprocess.run(
            ["git", "-C", folder, *arguments], input=stdin, capture_output=True, env=environment()
        )
    except FileNotFoundError:
        raise GitError("git is not installed.") from None
    if done.returncode:
        raise GitError(f"git {arguments[0]} failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def find_repository(folder: Path) -> Repository | None:
    """The repository around a folder. It reads git's own pointer files, which is far quicker than running git."""
    folder = folder.resolve()
    for top in (folder, *folder.parents):
        private = top / ".git"
        if private.is_file():
            private = top / _pointer(private).removeprefix("gitdir: ")
        if (private / "HEAD").is_file():
            link = private / "commondir"
            return Repository(
                top, (private / _pointer(link) if link.is_file() else private).resolve()
            )
    return None


def _pointer(file: Path) -> str:
    return os.fsdecode(file.read_bytes()).rstrip("\r\n")


def counterpart(folder: Path, root: Path) -> Path:
    """Where `folder` is in the worktree around `root`. If it belongs to another project, `root` stands in."""
    folder = folder.resolve()
    ours, theirs = find_repository(folder), find_repository(root)
    if ours and theirs and ours.common == theirs.common:
        folder = theirs.top / folder.relative_to(ours.top)
    return folder if folder.is_relative_to(root) and folder.is_dir() else root


def in_worktree(home: Path, project: str | None) -> Path:
    """Where `home` is in the worktree that a tool's `project` argument names. Other repositories are refused."""
    home = home.resolve()
    if not project:
        return home
    if "\0" in project or not (home / project).is_dir():
        raise ReceiptError(f"project: there is no folder {project}.")
    asked = (home / project).resolve()
    ours, theirs = find_repository(home), find_repository(asked)
    if ours and theirs and ours.common == theirs.common:
        return theirs.top / home.relative_to(ours.top)
    if asked == home or (not ours and asked.is_relative_to(home)):
        return home
    raise ReceiptError(
        f"project: {project} is not a worktree of the repository that this server started in, {home}."
    )
