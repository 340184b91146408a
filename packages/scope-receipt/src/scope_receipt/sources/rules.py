"""What a scan leaves out. All of it is named in the report."""

import re
from collections.abc import Callable, Sequence

from receipt_core.errors import ReceiptError
from scope_receipt.storage.records import path_key

GENERATED, CLUTTER, LINK, SPECIAL = "generated", "clutter", "link", "not a regular file"

_STATE = (".scopereceipt", ".failure-lens", ".code-evidence", ".evidence-ledger", ".umbrella")
_TOOLS = (".git", ".hg", ".svn", ".venv", "venv", "node_modules", ".tox", ".nox")
_CACHES = ("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis")
_SYSTEM_FOLDERS = (
    "__MACOSX",
    ".Spotlight-V100",
    ".Trashes",
    ".fseventsd",
    ".TemporaryItems",
    "$RECYCLE.BIN",
)
_FOLDERS = dict.fromkeys((*_STATE, *_TOOLS, *_CACHES), GENERATED) | dict.fromkeys(
    _SYSTEM_FOLDERS, CLUTTER
)
_SYSTEM_FILES = (
    ".ds_store",
    ".localized",
    ".volumeicon.icns",
    "icon\r",
    "thumbs.db",
    "ehthumbs.db",
    "desktop.ini",
)
_FILES = dict.fromkeys(_SYSTEM_FILES, CLUTTER) | {
    ".git": GENERATED
}  # a file in a worktree or submodule
_LOCK_BYTES = (
    1024  # Office's lock file holds a user's name; anything larger is a document with an odd name
)


def skip_folder(name: str) -> str | None:
    """Why a folder of this name is skipped, if it is."""
    return _FOLDERS.get(name)


def skip_file(name: str, size: Callable[[], int]) -> str | None:
    if name.startswith("._") or (name.startswith(("~$", ".~lock.")) and size() <= _LOCK_BYTES):
        return CLUTTER
    return _FILES.get(name.lower())


def translate(globs: Sequence[str]) -> list[tuple[str, bool]]:
    """Globs, as in a .gitignore, as regular expressions. Stored so, they mean the same to every later release."""
    if not globs:
        return []
    import pathspec  # slow to load

    patterns = []
    for glob in globs:
        line = path_key(glob[1:] if glob.startswith("./") else glob)
        try:
            compiled = pathspec.PathSpec.from_lines("gitignore", [line]).patterns
        except (ValueError, re.error):
            raise ReceiptError(
                f"--exclude {glob} is not a valid glob. Write it as in a .gitignore."
            ) from None
        # A path copied from the report names its file, even if it holds brackets or starts with `#`.
        patterns.append((rf"^{re.escape(line)}\Z", True))
        patterns += [(rule.regex.pattern, bool(rule.include)) for rule in compiled if rule.regex]
    return patterns


class Exclusions:
    def __init__(self, patterns: Sequence[tuple[str, bool]]) -> None:
        self._rules = [
            (re.compile(pattern, re.DOTALL), excludes) for pattern, excludes in reversed(patterns)
        ]
        self._has_exceptions = not all(excludes for _, excludes in patterns)

    def match(self, path: str) -> bool:
        """The last glob that matches decides."""
        for pattern, excludes in self._rules:
            if pattern.search(path_key(path)):
                return excludes
        return False

    def match_all_in(self, folder: str) -> bool:
        """Whether a folder, named with its slash, is excluded with whatever lies in it at any depth."""
        return not self._has_exceptions and self.match(folder) and self.match(f"{folder}\0/\0")
