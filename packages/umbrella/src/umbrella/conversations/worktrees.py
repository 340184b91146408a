"""The repository's other worktrees, which a verdict on this one says nothing about."""

import os
from contextlib import suppress
from pathlib import Path

from receipt_core.digest import digest
from receipt_core.git import GitError, git
from receipt_core.tree.commit import head
from umbrella.conversations.records import WorktreeState
from umbrella.project.root import Project

NOTHING_UNCOMMITTED = digest(b"")
_MAX_WORKTREES = 20


def other_worktrees(project: Project) -> dict[str, WorktreeState]:
    """Return where each of the other worktrees stands, by its top folder."""
    repository = project.repository
    if not repository or not (repository.common / "worktrees").is_dir():
        return {}
    tops = [top for top in _list_tops(project.root) if top != repository.top]
    states = {}
    for top in tops[:_MAX_WORKTREES]:
        with suppress(GitError):  # it is bare, or has been deleted
            states[str(top)] = WorktreeState(head(top), _digest_uncommitted(top))
    return states


def _list_tops(root: Path) -> list[Path]:
    listing = os.fsdecode(git(root, "worktree", "list", "--porcelain"))
    return [
        Path(line.removeprefix("worktree ")).resolve()
        for line in listing.split("\n")
        if line.startswith("worktree ")
    ]


def _digest_uncommitted(top: Path) -> str:
    status = git(top, "status", "--porcelain")
    if not status:
        return NOTHING_UNCOMMITTED
    return digest(status + git(top, "diff-index", "-p", "HEAD"))
