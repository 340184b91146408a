"""Reading a .gitignore as git does, for folders about which git cannot be asked."""

import codecs
import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from receipt_core.globs import GlobError, translate_gitignore


class _Rule(NamedTuple):
    pattern: re.Pattern[str]
    ignores: bool  # False for an exception, which starts with `!`
    folders_only: bool


class IgnoreFile:
    """The rules of one .gitignore. `prefix` is the path of its folder, with the final slash."""

    def __init__(self, prefix: str, content: bytes) -> None:
        self._prefix = prefix
        self._rules: list[_Rule] = []
        for line in content.removeprefix(codecs.BOM_UTF8).split(b"\n"):
            rule = _parse(_one_character_per_byte(line.removesuffix(b"\r")))
            if rule:
                self._rules.append(rule)

    def verdict(self, path: str, is_folder: bool) -> bool | None:
        """Tell whether the last rule that matches ignores a path. None means that none matches."""
        relative = _one_character_per_byte(os.fsencode(path.removeprefix(self._prefix)))
        for rule in reversed(self._rules):
            if (is_folder or not rule.folders_only) and rule.pattern.match(relative):
                return rule.ignores
        return None


def is_ignored(path: str, is_folder: bool, files: Sequence[IgnoreFile]) -> bool:
    """Tell whether a path is ignored. `files` start with the nearest, which has the last word."""
    for file in files:
        verdict = file.verdict(path, is_folder)
        if verdict is not None:
            return verdict
    return False


def _parse(line: str) -> _Rule | None:
    """Return the rule on a line. Like git, pass over a line that is malformed."""
    if line.startswith("#"):
        return None
    glob = _without_final_spaces(line).removeprefix("!")
    if not glob.strip("/") or "//" in glob:
        return None
    try:
        pattern = re.compile(translate_gitignore(glob))
    except GlobError:
        return None
    return _Rule(pattern, ignores=not line.startswith("!"), folders_only=glob.endswith("/"))


def _without_final_spaces(line: str) -> str:
    """Drop the spaces at the end of a line, except one that a backslash escapes."""
    stripped = line.rstrip(" ")
    backslashes = len(stripped) - len(stripped.rstrip("\\"))
    if backslashes % 2:
        return line[: len(stripped) + 1]
    return stripped


def _one_character_per_byte(data: bytes) -> str:
    """Decode so that `?` and brackets match bytes, as they do in git."""
    return data.decode("latin-1")
