"""A project's settings files, whatever they turn out to hold."""

import json
import os
import posixpath
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from receipt_core.errors import ReceiptError
from receipt_core.nested import value_at
from receipt_core.text import decode_settings

# Takes a path from the root, with slashes. A folder reads as the names in it, one to a line.
Read = Callable[[str], bytes | None]
Table = dict[str, Any]

_MAX_FILE_BYTES = 2_000_000


def reader(root: Path) -> Read:
    """Return a function that reads the files and folders in `root`, and none outside it."""

    def read(name: str) -> bytes | None:
        path = os.path.normpath(os.path.join(root, name))
        with suppress(OSError, ValueError):
            if not os.path.exists(path) or not Path(path).is_relative_to(root):
                return None
            if os.path.isdir(path):
                return os.fsencode("\n".join(sorted(os.listdir(path))))
            if os.path.isfile(path):
                with open(path, "rb") as file:
                    return file.read(_MAX_FILE_BYTES)
        return None

    return read


class Files:
    """Reads and parses files. One that is missing or does not parse counts as empty."""

    def __init__(self, read: Read) -> None:
        self._read = read
        self._tables: dict[str, Table] = {}
        self.errors: dict[str, str] = {}  # why a file did not parse, by its path

    def exists(self, path: str) -> bool:
        return self._read(path) is not None

    def text(self, path: str) -> str:
        data = self._read(path) or b""
        try:
            return decode_settings(data, path).replace("\r\n", "\n")
        except ReceiptError:
            return data.decode(errors="replace")

    def table(self, path: str) -> Table:
        """Return what a JSON, TOML or YAML file holds. YAML's plain values are all strings."""
        if path not in self._tables:
            text = self.text(path)
            parse = _PARSERS.get(posixpath.splitext(path)[1], _parse_yaml)
            try:
                self._tables[path] = table(parse(text)) if text else {}
            except (ValueError, RecursionError) as error:
                self._tables[path] = {}
                self.errors[path] = " ".join(str(error).split())
        return self._tables[path]

    def first(self, folder: str, *names: str) -> str | None:
        """Return the path of the first of these files that a folder has."""
        paths = (join(folder, name) for name in names)
        return next(filter(self.exists, paths), None)

    def nearest(self, folder: str, *names: str) -> str | None:
        """Return that path for the folder, or else for the nearest one above it."""
        found = (self.first(each, *names) for each in upwards(folder))
        return next(filter(None, found), None)


def join(folder: str, path: str) -> str:
    """Return the path that a program in `folder` means."""
    return posixpath.normpath(path if os.path.isabs(path) else f"{folder.rstrip('/')}/{path}")


def parent(path: str) -> str:
    return posixpath.dirname(path) or "."


def upwards(folder: str) -> Iterator[str]:
    """Yield a folder and those above it."""
    yield folder
    while parent(folder) != folder:
        folder = parent(folder)
        yield folder


def table(value: object, *keys: str) -> Table:
    """Return the table at a path of keys, or an empty one, whatever a file really holds there."""
    found = value_at(value, *keys)
    return found if isinstance(found, dict) else {}


def items(value: object) -> list[object]:
    """Return the items of what should be one value or a list of them."""
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def tables(value: object) -> list[Table]:
    return [item for item in items(value) if isinstance(item, dict)]


def strings(value: object) -> list[str]:
    return [item for item in items(value) if isinstance(item, str)]


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def _parse_yaml(text: str) -> object:
    import yaml  # noqa: PLC0415  (slow to import)

    try:
        return yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise ValueError(error) from None


_PARSERS: dict[str, Callable[[str], object]] = {".json": json.loads, ".toml": tomllib.loads}
