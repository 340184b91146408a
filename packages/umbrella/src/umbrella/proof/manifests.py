"""Files that hold both a project's definition and the settings of its checks.

The base's settings are replayed with the new definition, since the new source may need its
dependencies, entry points and module type.
"""

import json
import tomllib
from collections.abc import MutableMapping
from pathlib import PurePosixPath
from typing import Any

Document = MutableMapping[str, Any]

_PYTHON_TOOLS = (
    *("pytest", "coverage", "tox", "nox", "poe", "taskipy", "ruff", "black", "isort", "flake8"),
    *("pylint", "mypy", "pyright", "basedpyright", "ty", "pyrefly", "pdm.scripts", "hatch.envs"),
)
_SETTINGS_KEYS = {
    "pyproject.toml": tuple(f"tool.{tool}" for tool in _PYTHON_TOOLS),
    "package.json": (
        *("scripts", "jest", "vitest", "mocha", "ava", "tap", "c8", "nyc"),
        *("eslintConfig", "eslintIgnore", "prettier", "xo", "standard"),
    ),
    "Cargo.toml": (
        *("lints", "workspace.lints", "workspace.default-members", "test", "profile.test"),
        *("package.autotests", "lib.test", "lib.doctest", "lib.harness"),
    ),
}


def is_manifest(path: str) -> bool:
    """Tell whether only a part of the file is the settings of checks."""
    return PurePosixPath(path).name in _SETTINGS_KEYS


def settings_in(path: str, content: bytes | None) -> dict[str, Any]:
    """Return the checks' settings in a manifest, by dotted key."""
    document = _load(path, content)
    values = {key: _get(document, key) for key in _SETTINGS_KEYS[PurePosixPath(path).name]}
    return {key: value for key, value in values.items() if value is not None}


def with_settings(path: str, host: bytes | None, donor: bytes | None) -> bytes | None:
    """Return the manifest `host` with the checks' settings of `donor` in place of its own."""
    settings = settings_in(path, donor)
    if settings == settings_in(path, host):
        return host
    if host is None:
        return donor
    document = _load(path, host)
    for key in _SETTINGS_KEYS[PurePosixPath(path).name]:
        _put(document, key, settings.get(key))
    if path.endswith(".json"):
        return json.dumps(document, indent=2).encode() + b"\n"
    import tomlkit  # noqa: PLC0415 (slow to load, and only a replay writes TOML)

    return tomlkit.dumps(document).encode()


def _load(path: str, content: bytes | None) -> Document:
    """Parse a manifest. One that is missing or broken has no settings."""
    try:
        text = (content or b"").decode("utf-8-sig")
        document = json.loads(text) if path.endswith(".json") else tomllib.loads(text)
    except (ValueError, RecursionError):
        return {}
    return document if isinstance(document, dict) else {}


def _get(document: Document, key: str) -> Any:
    value: Any = document
    for part in key.split("."):
        value = value.get(part) if isinstance(value, dict) else None
    return value


def _put(document: Document, key: str, value: Any) -> None:
    """Set a dotted key, or with None remove it."""
    if value is None and _get(document, key) is None:
        return
    *tables, name = key.split(".")
    for table in tables:
        document = document.setdefault(table, {})
    if value is None:
        del document[name]
    else:
        document[name] = value
