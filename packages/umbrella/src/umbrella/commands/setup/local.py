"""Keeping our files out of commits, for `init --local`."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from receipt_core.git import GitError, Repository, git
from umbrella.commands.setup.plan import Plan

_COMMENT = b"# Added by `umbrella init --local`:\n"


def is_shared(root: Path, file: str) -> bool:
    """Tell whether git tracks a file, or would add it. One that does not exist is not shared."""
    try:
        return bool(git(root, "ls-files", "--cached", "--others", "--exclude-standard", "--", file))
    except GitError:
        return False  # there is no repository to share it through


def exclude(plan: Plan, repository: Repository, files: Iterable[str]) -> None:
    """Have this clone alone ignore these files."""
    name = _exclude_file(plan, repository)
    content = plan.content(name) or b""
    entries = [_entry(plan.root / file, repository) for file in files]
    added = b"".join(entry for entry in entries if entry not in content)
    if added:
        separator = b"\n" if content and not content.endswith(b"\n") else b""
        plan.put(name, content + separator + added, os.fsdecode(added))


def stop_excluding(plan: Plan, repository: Repository, files: Iterable[str]) -> None:
    """Take out what `exclude` added for these files."""
    name = _exclude_file(plan, repository)
    before = plan.content(name) or b""
    after = before
    for file in files:
        after = after.replace(_entry(plan.root / file, repository), b"")
    if after != before:
        plan.put(name, after)


def _exclude_file(plan: Plan, repository: Repository) -> str:
    return Path(os.path.relpath(repository.common / "info" / "exclude", plan.root)).as_posix()


def _entry(path: Path, repository: Repository) -> bytes:
    pattern = re.sub(r"[][*?\\]", r"\\\g<0>", path.relative_to(repository.top).as_posix())
    return _COMMENT + os.fsencode(f"/{pattern}\n")
