"""The policy file: which checks there are, and what each depends on."""

import json
import os
import posixpath
import re
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from receipt_core.digest import digest
from receipt_core.errors import ReceiptError
from receipt_core.git import find_repository
from receipt_core.text import decode_settings
from receipt_core.tree import globs

POLICY_NAMES = ("failure-lens.toml", "code-evidence.toml")
MAX_BYTES = 100_000
MAX_CHECKS = 20


class NoChecks(ReceiptError):
    """The policy is sound but empty, as `init` leaves it in a project where it recognises nothing."""


class Check(NamedTuple):
    name: str
    argv: tuple[str, ...]
    timeout_seconds: int = 60
    inputs: tuple[str, ...] = ("**",)
    cwd: str = "."
    pass_env: tuple[str, ...] = ()
    env: tuple[tuple[str, str], ...] = ()
    report: str | None = None

    def key_digests(self) -> dict[str, str]:
        """To tell later which key changed, without keeping a value that may be secret."""
        return {
            key: digest(json.dumps(value))[:16]
            for key, value in self._asdict().items()
            if key != "name"
        }

    def report_paths(self) -> tuple[str, ...]:
        """Where its report may be: under its `cwd`, or else under the root."""
        paths = (
            posixpath.normpath(posixpath.join(base, self.report))
            for base in (self.cwd, ".")
            if self.report
        )
        return tuple(dict.fromkeys(paths))


class Policy(NamedTuple):
    name: str  # of the file
    text: str
    checks: Mapping[str, Check]

    def check(self, name: str) -> Check:
        if name not in self.checks:
            raise ReceiptError(
                f"There is no check {name!r}. {self.name} has: {', '.join(self.checks)}."
            )
        return self.checks[name]


def find_root(start: Path, marks: tuple[str, ...] = POLICY_NAMES) -> Path | None:
    """The nearest folder, from `start` upwards, that holds one of the marks."""
    repository = find_repository(start)
    for folder in (start, *start.parents):
        if any(os.path.lexists(folder / name) for name in marks):
            return folder
        if repository and folder == repository.top != repository.main:
            break  # a linked worktree may lie inside the main one, and is still a project of its own
    return None


def read_policy(root: Path) -> tuple[str, str] | None:
    """The name and text of the root's policy file."""
    for name in POLICY_NAMES:
        path = root / name
        if path.is_symlink():
            raise ReceiptError(
                f"{name} is a symbolic link. A policy must be a file of the project."
            )
        if path.exists():
            if not path.is_file() or path.stat().st_size > MAX_BYTES:
                raise ReceiptError(f"{name} must be a file of at most {MAX_BYTES:,} bytes.")
            return name, decode_settings(path.read_bytes(), name)
    return None


def parse_policy(name: str, text: str) -> Policy:
    try:
        document = tomllib.loads(text + "\n")
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        cause = str(error).replace(
            "at end of document", f"at line {len(text.rstrip().splitlines())}, the last"
        )
        raise ReceiptError(f"{name} is not valid TOML: {cause}.") from None
    if unknown := set(document) - {"schema_version", "checks"}:
        raise ReceiptError(
            f"{name}: there is no key {min(unknown)!r}. A policy has schema_version and [checks.NAME]."
        )
    if type(document.get("schema_version")) is not int or document["schema_version"] != 1:
        raise ReceiptError(f"{name} must begin with schema_version = 1.")
    if not (tables := document.get("checks")):
        raise NoChecks(
            f"{name} has no checks yet. Add from 1 to {MAX_CHECKS} [checks.NAME] tables."
        )
    if not isinstance(tables, dict) or not 1 <= len(tables) <= MAX_CHECKS:
        raise ReceiptError(f"{name} must have from 1 to {MAX_CHECKS} [checks.NAME] tables.")
    return Policy(
        name,
        text,
        {key: _check(f"{name}, [checks.{key}]", key, table) for key, table in tables.items()},
    )


def _is_text(value: object) -> bool:
    return isinstance(value, str) and len(value) <= 4096 and "\0" not in value


def _is_list(value: object, is_item: Callable[[Any], bool], least: int = 1) -> bool:
    return isinstance(value, list) and least <= len(value) <= 100 and all(map(is_item, value))


def _is_path(value: Any) -> bool:
    if not _is_text(value) or not value:
        return False
    return not re.match(r"/|[A-Za-z]:|\.\.(?:/|$)", _plain(value))


def _is_glob(value: Any) -> bool:
    if not _is_text(value) or not _is_path(value.removeprefix("!").lstrip("/")):
        return False
    try:
        return not {"[", "{"} & set(value) or bool(
            re.compile(globs.translate(value.removeprefix("!")))
        )
    except re.error:
        return False


def _is_variable(value: Any) -> bool:
    return _is_text(value) and bool(value) and "=" not in value


_RULES: Mapping[str, tuple[Callable[[Any], bool], str]] = {
    "argv": (
        lambda v: _is_list(v, _is_text) and v[0],
        'a list of 1 to 100 strings, such as ["make", "test"]',
    ),
    "timeout_seconds": (
        lambda v: type(v) is int and 1 <= v <= 86_400,
        "a whole number from 1 to 86400",
    ),
    "inputs": (
        lambda v: _is_list(v, _is_glob),
        "a list of 1 to 100 globs or paths inside the project",
    ),
    "cwd": (_is_path, "a relative path inside the project"),
    "pass_env": (lambda v: _is_list(v, _is_variable, 0), "a list of variable names"),
    "env": (
        lambda v: (
            isinstance(v, dict) and all(map(_is_variable, v)) and all(map(_is_text, v.values()))
        ),
        'a table of strings, such as { CI = "1" }',
    ),
    "report": (_is_text, "a path"),
}


def _check(where: str, name: str, table: object) -> Check:
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,39}", name):
        raise ReceiptError(
            f"{where}: a name is a lower-case letter, then up to 39 of a-z, 0-9, _ and -."
        )
    if not isinstance(table, dict) or "argv" not in table:
        raise ReceiptError(f"{where} must be a table with an argv.")
    for key, value in table.items():
        if key not in _RULES:
            raise ReceiptError(
                f"{where}: there is no key {key!r}. A check takes {', '.join(_RULES)}."
            )
        if not _RULES[key][0](value):
            raise ReceiptError(f"{where}: {key} must be {_RULES[key][1]}.")
    plain = Check(name, tuple(table["argv"]))
    return plain._replace(
        timeout_seconds=table.get("timeout_seconds", plain.timeout_seconds),
        inputs=tuple(glob.replace("\\", "/") for glob in table.get("inputs", plain.inputs)),
        cwd=_plain(table.get("cwd", plain.cwd)),
        pass_env=tuple(sorted(set(table.get("pass_env", ())))),
        env=tuple(sorted(table.get("env", {}).items())),
        report=_plain(table["report"]) if table.get("report") else None,
    )


def _plain(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/"))
