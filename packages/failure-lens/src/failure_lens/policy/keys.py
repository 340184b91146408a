"""The keys of a check's table, and what each may hold."""

import posixpath
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from failure_lens.policy.models import ALL_FILES, ALL_TESTS, ONE_TEST, Check
from receipt_core import globs
from receipt_core.errors import ReceiptError

MAX_ITEMS = 100
MAX_GLOBS = 1000
MAX_TEXT = 4096
MAX_TIMEOUT_SECONDS = 86_400


def check_from_table(name: str, table: object, where: str) -> Check:
    """Validate one `[checks.NAME]` table. `where` names it at the start of an error."""
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,39}", name):
        rule = "a name is a lower-case letter, then up to 39 of a-z, 0-9, _ and -"
        raise ReceiptError(f"{where}: {rule}.")
    if not isinstance(table, dict) or "argv" not in table:
        raise ReceiptError(f"{where} must be a table with an argv.")
    for key, value in table.items():
        if key not in _RULES:
            known = ", ".join(_RULES)
            raise ReceiptError(f"{where}: there is no key {key!r}. A check takes {known}.")
        if not _RULES[key].accepts(value):
            raise ReceiptError(f"{where}: {key} must be {_RULES[key].description}.")

    return Check(
        name=name,
        argv=tuple(table["argv"]),
        timeout_seconds=table.get("timeout_seconds", 60),
        inputs=tuple(map(_with_slashes, table.get("inputs", ALL_FILES))),
        cwd=_normalised(table.get("cwd", ".")),
        pass_env=tuple(sorted(set(table.get("pass_env", ())))),
        env=tuple(sorted(table.get("env", {}).items())),
        report=_normalised(table["report"]) if table.get("report") else None,
        tests=tuple(map(_with_slashes, table.get("tests", ()))),
        only=tuple(table.get("only", ())),
        sandbox=table.get("sandbox", False),
        writable=tuple(sorted(set(map(_normalised, table.get("writable", ()))))),
    )


def _with_slashes(path: str) -> str:
    return path.replace("\\", "/")


def _normalised(path: str) -> str:
    return posixpath.normpath(_with_slashes(path))


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and len(value) <= MAX_TEXT and "\0" not in value


def _is_filled_text(value: Any) -> bool:
    return _is_text(value) and value != ""


def _is_list(value: Any, is_item: Callable[[Any], bool], limit: int = MAX_ITEMS) -> bool:
    return isinstance(value, list) and len(value) <= limit and all(map(is_item, value))


def _is_argv(value: Any) -> bool:
    return _is_list(value, _is_text) and value != [] and value[0] != ""


def _is_timeout(value: Any) -> bool:
    return type(value) is int and 1 <= value <= MAX_TIMEOUT_SECONDS


def _is_inner_path(value: Any) -> bool:
    if not _is_filled_text(value):
        return False
    return not re.match(r"/|[A-Za-z]:|\.\.(?:/|$)", _normalised(value))


def _is_well_formed(glob: str) -> bool:
    if "[" not in glob and "{" not in glob:
        return True
    try:
        globs.translate(_with_slashes(glob))
    except globs.GlobError:
        return False
    return True


def _is_glob(value: Any) -> bool:
    if not _is_text(value):
        return False
    glob = value.removeprefix("!").lstrip("/")
    return glob != "" and not re.match(r"\\|[A-Za-z]:", glob) and _is_well_formed(glob)


def _is_globs(value: Any) -> bool:
    return _is_list(value, _is_glob, MAX_GLOBS) and value != []


def _is_variable(value: Any) -> bool:
    return _is_filled_text(value) and "=" not in value


def _is_variables_table(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    return all(map(_is_variable, value)) and all(map(_is_text, value.values()))


def _is_template(value: Any) -> bool:
    if not _is_list(value, _is_text):
        return False
    text = " ".join(value)
    return (ONE_TEST in text) != (ALL_TESTS in text)


class _Rule(NamedTuple):
    accepts: Callable[[Any], bool]
    description: str  # completes "KEY must be"


_GLOBS = f"a list of 1 to {MAX_GLOBS:,} globs or relative paths"
_RULES = {
    "argv": _Rule(_is_argv, f'a list of 1 to {MAX_ITEMS} strings, such as ["make", "test"]'),
    "timeout_seconds": _Rule(_is_timeout, f"a whole number from 1 to {MAX_TIMEOUT_SECONDS}"),
    "inputs": _Rule(_is_globs, _GLOBS),
    "cwd": _Rule(_is_inner_path, "a relative path inside the project"),
    "pass_env": _Rule(lambda value: _is_list(value, _is_variable), "a list of variable names"),
    "env": _Rule(_is_variables_table, 'a table of strings, such as { CI = "1" }'),
    "report": _Rule(
        lambda value: _is_text(value) and _is_well_formed(value), "a file, a folder or a glob"
    ),
    "tests": _Rule(_is_globs, _GLOBS),
    "only": _Rule(
        _is_template,
        f'a list of arguments with either {ONE_TEST} or {ALL_TESTS}, such as ["-f", "{ONE_TEST}"]',
    ),
    "sandbox": _Rule(lambda value: isinstance(value, bool), "true or false"),
    "writable": _Rule(
        lambda value: _is_list(value, _is_filled_text), 'a list of paths, such as ["~/.gradle"]'
    ),
}
