"""Finding the lines that changed, by comparing files with what git has of their past."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from failure_lens.context import sources
from failure_lens.context.cutting import reader
from receipt_core.digest import digest
from receipt_core.git import GitError, git
from receipt_core.tree import Change, changes
from receipt_core.tree.commit import Commit

_MAX_FILES = 200  # a change to more than this says little about one failure
_MAX_COMMITS = 10


class ChangedFile(NamedTuple):
    """A file that differs from an earlier state of the project."""

    path: str
    lines: frozenset[int]  # as it is now; for removed lines, their neighbours
    is_exact: bool  # otherwise git never saw the earlier state, and any line may have changed


def since(root: Path, tree_changes: Sequence[Change]) -> list[ChangedFile]:
    """Find the changed lines of the files that were added or modified."""
    wanted = []
    for change in tree_changes:
        if change.after and sources.is_searched(change.path):
            wanted.append(change)
    if len(wanted) > _MAX_FILES:
        return []

    fingerprints = {change.path: change.before for change in wanted if change.before}
    earlier = _earlier_contents(root, fingerprints)
    files = []
    for change in wanted:
        now = reader.read_head(root / change.path) or b""
        if change.before is None:
            files.append(ChangedFile(change.path, _changed_lines(b"", now), is_exact=True))
        elif change.path in earlier:
            before = earlier[change.path]
            is_exact = change.before.startswith(digest(before))
            files.append(ChangedFile(change.path, _changed_lines(before, now), is_exact))
        else:
            files.append(ChangedFile(change.path, frozenset(), is_exact=False))
    return files


def uncommitted(root: Path, fingerprints: Mapping[str, str]) -> list[ChangedFile]:
    """Find the lines that differ from the last commit. Outside git there are none."""
    head = next(_recent_commits(root), None)
    if head:
        with suppress(GitError):
            return since(root, changes(head.manifest(fingerprints), fingerprints))
    return []


def _recent_commits(root: Path) -> Iterator[Commit]:
    with suppress(GitError):
        for commit_id in git(root, "rev-list", f"--max-count={_MAX_COMMITS}", "HEAD").split():
            yield Commit(root, commit_id.decode())


def _earlier_contents(root: Path, fingerprints: Mapping[str, str]) -> dict[str, bytes]:
    """Look in recent commits for files with these fingerprints, or else take their latest."""
    contents: dict[str, bytes] = {}
    missing = set(fingerprints)
    with suppress(GitError):
        for commit in _recent_commits(root):
            if not missing:
                break
            for path, data in commit.read(sorted(missing)).items():
                if fingerprints[path].startswith(digest(data)):
                    contents[path] = data
                    missing.remove(path)
                contents.setdefault(path, data)
    return contents


def _changed_lines(before: bytes, now: bytes) -> frozenset[int]:
    if max(len(before), len(now)) > reader.MAX_FILE_BYTES:
        return frozenset()
    new_lines = reader.decode(now).split("\n")
    matcher = SequenceMatcher(None, reader.decode(before).split("\n"), new_lines)
    numbers: set[int] = set()
    for operation, _, _, start, end in matcher.get_opcodes():
        if operation == "delete":
            numbers.update((start, start + 1))
        elif operation != "equal":
            numbers.update(range(start + 1, end + 1))
    return frozenset(numbers)
