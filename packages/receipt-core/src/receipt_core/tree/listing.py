"""Which names belong to a folder's tree. git is asked where it can be; elsewhere the folder is walked."""

import os
import re
from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from receipt_core import git
from receipt_core.tree import globs
from receipt_core.tree.manifest import Problem

if TYPE_CHECKING:
    from subprocess import CompletedProcess

    from pathspec import GitIgnoreSpec

MAX_FILES = 500_000

STATE_FOLDERS = (".failure-lens", ".scopereceipt", ".umbrella", ".code-evidence")
_CACHES = (
    *(
        "__pycache__",
        ".pytest_cache",
        ".mypy_cache",
        ".ruff_cache",
        ".hypothesis",
        ".tox",
        ".nox",
        ".pytype",
    ),
    *(".coverage", ".coverage.*.*.*", ".dmypy.json", ".testmondata*", ".ipynb_checkpoints"),
    *(".eslintcache", ".stylelintcache", "*.tsbuildinfo", ".nyc_output", ".turbo", ".parcel-cache"),
    *(
        "**/node_modules/.cache",
        "**/node_modules/.vite",
        "**/node_modules/.vite-temp",
        ".gradle",
        ".DS_Store",
    ),
)
_CACHE_TAG = "CACHEDIR.TAG"  # the mark by which a tool, such as cargo, declares its folder a cache
# Without git, nobody has had reason to ignore these.
_UNWALKED = frozenset((".git", ".hg", ".jj", ".svn", ".venv", "node_modules", *STATE_FOLDERS))
_UNWALKED_MARKS = frozenset(("pyvenv.cfg", "conda-meta", _CACHE_TAG))


@cache
def _cache_pattern() -> re.Pattern[str]:
    names = "|".join(globs.translate("/" + glob.removeprefix("**/")) for glob in _CACHES)
    return re.compile(names)


class Listing(NamedTuple):
    entries: bytes  # as `git ls-files -t -z` prints them; left unparsed, since they are mostly the same as last time
    problems: list[Problem]

    def names(self) -> list[bytes]:
        """Sorted. A nested repository is one name."""
        entries = self.entries.split(b"\0")[:-1]
        tag = f"/{_CACHE_TAG}".encode()
        if tag in self.entries:
            caches = tuple(
                e[: 1 - len(tag)] for e in entries if e.startswith(b"?") and e.endswith(tag)
            )
            entries = [entry for entry in entries if not entry.startswith(caches)]
        names = sorted(dict.fromkeys([entry[2:].rstrip(b"/") for entry in entries]))
        state = {name.encode() for name in STATE_FOLDERS}
        if any(name in self.entries for name in state):
            return [name for name in names if state.isdisjoint(name.split(b"/"))]
        return names


def list_folder(folder: Path) -> Listing:
    repository = git.find_repository(folder)
    if not repository:
        return _walk(folder)
    excludes = [f"--exclude={glob}" for glob in (*_CACHES, *STATE_FOLDERS)]
    try:
        done = _git(
            folder, "ls-files", "-tz", "--cached", "--others", "--exclude-standard", *excludes
        )
    except FileNotFoundError:
        return _walk(folder)
    complaints = os.fsdecode(done.stderr)
    if done.returncode:
        walked = _walk(folder)
        cause = complaints.strip().partition("\n")[0]
        return Listing(
            walked.entries, [Problem("", f"git cannot list the files ({cause})"), *walked.problems]
        )
    if (
        folder != repository.top
        and _git(folder, "check-ignore", "-q", "--no-index", ".").returncode == 0
    ):
        # To git the whole folder is empty, and an empty tree would be fresh for ever.
        walked = _walk(folder)
        return Listing(done.stdout + walked.entries, walked.problems)
    closed = re.findall(r"could not open directory '(.*)': (.*)", complaints) if complaints else []
    base = repository.top
    return Listing(
        done.stdout,
        [Problem(_relative(base / path, folder) + "/", cause) for path, cause in closed],
    )


def _relative(path: Path, folder: Path) -> str:
    return os.path.relpath(path, folder).replace(os.sep, "/")


def _git(folder: Path, *arguments: str) -> "CompletedProcess[bytes]":
    """Unlike `git.git`, this keeps the warnings, which are the only sign of a folder that git could not read."""
    import subprocess

    argv = ["git", "-C", str(folder), "-c", "core.fsmonitor=false", *arguments]
    return subprocess.run(
        argv, stdin=subprocess.DEVNULL, capture_output=True, env=git.environment() | {"LC_ALL": "C"}
    )


def _walk(root: Path) -> Listing:
    problems: list[Problem] = []
    names = islice(_walked_names(root, problems), MAX_FILES + 1)
    return Listing(b"".join(b"? %s\0" % os.fsencode(name) for name in names), problems)


def _walked_names(root: Path, problems: list[Problem]) -> Iterator[str]:
    pending: list[tuple[str, list[tuple[str, GitIgnoreSpec]]]] = [("", [])]
    is_cache = _cache_pattern().match
    while pending:
        prefix, rules = pending.pop()
        try:
            with os.scandir(f"{root}/{prefix}") as found:
                entries = {entry.name: entry for entry in found}
            if ".gitignore" in entries and entries[".gitignore"].is_file():
                rules = [(prefix, _ignore_rules(root / prefix / ".gitignore")), *rules]
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            problems.append(Problem(prefix, error.strerror or "unreadable"))
            continue
        if prefix and not _UNWALKED_MARKS.isdisjoint(entries):
            continue
        if prefix and ".git" in entries:
            yield prefix
            continue
        for name, entry in entries.items():
            is_folder = entry.is_dir(follow_symlinks=False)
            path = prefix + name + "/" * is_folder
            if name in _UNWALKED or is_cache(name) or (rules and _is_ignored(path, rules)):
                continue
            if is_folder:
                pending.append((path, rules))
            elif entry.is_symlink() or entry.is_file():
                yield path


def _is_ignored(path: str, rules: "list[tuple[str, GitIgnoreSpec]]") -> bool:
    """The nearest .gitignore that speaks of the path decides."""
    verdicts = (spec.check_file(path[len(prefix) :]).include for prefix, spec in rules)
    return next((verdict for verdict in verdicts if verdict is not None), False)


def _ignore_rules(file: Path) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    def is_valid(line: str) -> bool:  # git passes over a malformed line
        try:
            GitIgnoreSpec.from_lines([line])
        except (ValueError, re.error):
            return False
        return True

    lines = file.read_text("utf-8-sig", "surrogateescape").split("\n")
    return GitIgnoreSpec.from_lines(filter(is_valid, lines))
