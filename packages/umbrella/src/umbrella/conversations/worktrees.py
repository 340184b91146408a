"""The repository's other worktrees, which a verdict on this one says nothing about."""

import os
from contextlib import suppress
from pathlib import Path

from receipt_core.digest import digest
from receipt_core.git import GitError, git
from receipt_core.tree.commit import head
from umbrella.project.root import Project

CLEAN = digest(b"")
_MOST = 20


def others(project: Project) -> dict[str, list[str]]:
    """For the top of each: its commit, and a digest of what is uncommitted there."""
    if not project.repository or not (project.repository.common / "worktrees").is_dir():
        return {}
    listed = os.fsdecode(git(project.root, "worktree", "list", "--porcelain")).split("\n")
    tops = [
        Path(line.removeprefix("worktree ")).resolve()
        for line in listed
        if line.startswith("worktree ")
    ]
    found = {}
    for top in [top for top in tops if top != project.repository.top][:_MOST]:
        with suppress(GitError):  # it is bare, or has been deleted
            changes = git(top, "status", "--porcelain")
            found[str(top)] = [
                head(top) or "",
                digest(changes and changes + git(top, "diff-index", "-p", "HEAD")),
            ]
    return found
