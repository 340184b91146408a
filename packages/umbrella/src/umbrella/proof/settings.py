"""The files that configure checks, and the parts of manifests that do.

The base's settings are replayed with the new definition of the project, since the new source may
need its dependencies, entry points and module type.
"""

import json
import posixpath
import re
import tomllib
from collections.abc import Iterator, MutableMapping
from difflib import SequenceMatcher
from fnmatch import fnmatchcase
from typing import Any

from failure_lens.runners import RUNNERS
from receipt_core.nested import value_at

Document = MutableMapping[str, Any]

# Of task runners and coverage tools, in the form of `Runner.settings`.
_OTHER_SETTINGS = (
    *("tox.toml", "noxfile.py", ".coveragerc", ".c8rc*", ".nycrc*", ".cargo/config.toml"),
    *(".mvn/maven.config", "junit-platform.properties", "testng.xml"),
    *(f"package.json#{key}" for key in ("scripts", "c8", "nyc")),
    *(f"pyproject.toml#tool.{key}" for key in ("coverage", "tox", "nox", "poe", "taskipy")),
    *("pyproject.toml#tool.pdm.scripts", "pyproject.toml#tool.hatch.envs"),
)
_ALL = [*(each for runner in RUNNERS for each in runner.settings), *_OTHER_SETTINGS]
_FILES = {each for each in _ALL if "#" not in each}
_KEYS = [each.split("#") for each in dict.fromkeys(_ALL) if "#" in each]

# These builds are not written back from data, so their settings are found in their text.
_MAVEN_SETTINGS = r"""(?sx)
      <plugin>(?:(?!</plugin>).)*?<artifactId>[\w-]*(?:surefire|failsafe|jacoco).*?</plugin>
    | <(skipTests|skipITs|test|testFailureIgnore|excludedGroups|groups|testSourceDirectory
        |testExcludes|testIncludes|(?:maven\.test|surefire|failsafe|jacoco)\.[\w.]+)>.*?</\1>
"""
_GRADLE_SETTINGS = r"""(?mx) ^[ \t]*
    (?: (?:test|testing|\w+Test|jacocoTest\w+) *[{.]
      | (?:tasks|sourceSets|named|withType)\b.*(?:\btest|Test)\b
      | gradle\.startParameter\.excludedTaskNames
    ) .*
"""
_BUILDS = ("pom.xml", "build.gradle", "build.gradle.kts")


def is_settings_file(path: str) -> bool:
    """Tell whether all of a file configures a check."""
    name = posixpath.basename(path)
    # Compiling every glob would slow each stop, and most are ruled out by how they begin.
    likely = [glob for glob in _FILES if name.startswith(re.split(r"[*?[]", glob)[0])]
    is_named = any(f"/{path}".endswith(f"/{glob}") for glob in _FILES)
    return is_named or any(fnmatchcase(name, glob) for glob in likely)


def is_manifest(path: str) -> bool:
    """Tell whether only a part of a file does."""
    return posixpath.basename(path) in _BUILDS or bool(_keys(path))


def with_settings(path: str, host: bytes | None, donor: bytes | None) -> bytes | None:
    """Return the manifest `host` with the checks' settings of `donor` in place of its own."""
    if posixpath.basename(path) in _BUILDS:
        return _with_build_settings(path, host, donor) if host and donor else host
    document = _load(path, host)
    wanted = _settings(path, _load(path, donor))
    if wanted == _settings(path, document):
        return host
    if host is None:
        return donor
    for key, value in wanted.items():
        _put(document, key, value)
    if path.endswith(".json"):
        return json.dumps(document, indent=2).encode() + b"\n"
    import tomlkit  # noqa: PLC0415 (slow to load, and seldom needed)

    return tomlkit.dumps(document).encode()


def _keys(path: str) -> list[str]:
    return [key for name, key in _KEYS if name == posixpath.basename(path)]


def _settings(path: str, document: Document) -> dict[str, Any]:
    return {key: _get(document, key) for key in _keys(path)}


def _load(path: str, content: bytes | None) -> Document:
    """Parse a manifest. One that is missing or broken has no settings."""
    try:
        text = (content or b"").decode("utf-8-sig")
        document = json.loads(text) if path.endswith(".json") else tomllib.loads(text)
    except (ValueError, RecursionError):
        return {}
    return document if isinstance(document, dict) else {}


def _get(document: Document, key: str) -> Any:
    return value_at(document, *key.split("."))


def _put(document: Document, key: str, value: Any) -> None:
    """Set a dotted key, or with None remove it."""
    if value is None and _get(document, key) is None:
        return
    *tables, name = key.split(".")
    for table in tables:
        if not isinstance(document.get(table), dict):
            document[table] = {}
        document = document[table]
    if value is None:
        del document[name]
    else:
        document[name] = value


def _with_build_settings(path: str, host: bytes, donor: bytes) -> bytes:
    """Take from `donor` each run of differing lines that touches the settings of tests."""
    own_lines = host.splitlines(keepends=True)
    other_lines = donor.splitlines(keepends=True)
    own_settings = set(_lines_of_settings(path, host))
    other_settings = set(_lines_of_settings(path, donor))
    matcher = SequenceMatcher(None, own_lines, other_lines, autojunk=False)
    lines = []
    for _tag, start, end, other_start, other_end in matcher.get_opcodes():
        loses_some = own_settings.intersection(range(start, end))
        gains_some = other_settings.intersection(range(other_start, other_end))
        is_taken = loses_some or gains_some
        lines += other_lines[other_start:other_end] if is_taken else own_lines[start:end]
    return b"".join(lines)


def _lines_of_settings(path: str, content: bytes) -> Iterator[int]:
    text = content.decode(errors="replace")
    is_maven = path.endswith(".xml")
    for found in re.finditer(_MAVEN_SETTINGS if is_maven else _GRADLE_SETTINGS, text):
        end = found.end() if is_maven else _end_of_block(text, found)
        yield from range(text.count("\n", 0, found.start()), text.count("\n", 0, end) + 1)


def _end_of_block(text: str, opening: re.Match[str]) -> int:
    """Return where the braces that a line leaves open are closed."""
    depth = opening[0].count("{") - opening[0].count("}")
    end = opening.end()
    while depth > 0 and end < len(text):
        depth += {"{": 1, "}": -1}.get(text[end], 0)
        end += 1
    return end
