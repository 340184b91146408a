"""Reading a project's files. One that cannot be read counts as empty, and is noted."""

import json
import os
import posixpath
import re
import shutil
import tomllib
from bisect import bisect_left
from collections.abc import Callable, Iterable
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

import yaml

from failure_lens.policy.scaffold.models import SetupCommand
from receipt_core.errors import ReceiptError
from receipt_core.globs import GlobError, GlobSet
from receipt_core.text import decode_settings
from receipt_core.tree.listing import list_folder

Table = dict[str, Any]

_MAX_FILE_BYTES = 2_000_000
_SIDE_FOLDER = re.compile(
    r"[._].*|docs?|examples?|samples?|templates?|tests?|testdata|fixtures|bench(marks?|es)?|fuzz"
    r"|vendor|third_party|node_modules|build|dist|target"
)
_SETTINGS_SUFFIXES = (".toml", ".cfg", ".ini", ".json", ".jsonc", ".yml", ".yaml", ".xml")
_SOURCE_NAME = re.compile(
    r"""
    (?<!-lock) \. ( py | [cm]?[jt]sx? | vue | svelte | astro | go | rs | java | kts? | scala
                  | groovy | gradle | rb | rake | php | cs | fs | [cf]sproj | [ch](pp|c|xx)? | cmake
                  | s?css | sh | bats | mk | jsonc? | toml | ini | cfg | ya?ml | xml | proto ) $
    | (^|/) ( [Mm]akefile | Rakefile | CMakeLists\.txt | go\.mod ) $
    """,
    re.VERBOSE,
)


class Project:
    """The project at `root`, and what its user is to be told."""

    def __init__(self, root: Path, *, splits_workspaces: bool) -> None:
        self.root = root
        self.splits_workspaces = splits_workspaces  # into checks for each package
        # What git tracks or would add. A name that cannot be printed cannot be put in a policy.
        names = map(os.fsdecode, list_folder(root).names())
        self.files = sorted(name for name in names if name.isprintable())
        self.notes: list[str] = []
        self.setup: list[SetupCommand] = []
        self.top = Folder(self, ".")


class Folder:
    """A folder of a project. Its methods take paths that are relative to it."""

    def __init__(self, project: Project, name: str) -> None:
        self.project = project
        self.name = name  # relative to the root, which is "."
        self.path = project.root / name

    def child(self, name: str) -> "Folder":
        """Return a folder in this one."""
        return Folder(self.project, self.from_root(name))

    def from_root(self, path: str) -> str:
        """Return a path as it is written from the project's root."""
        return posixpath.normpath(posixpath.join(self.name, path))

    def upwards(self) -> list["Folder"]:
        """List this folder and those above it, up to the root."""
        folders = [self]
        while folders[-1].name != ".":
            folders.append(folders[-1].child(".."))
        return folders

    def files(self) -> list[str]:
        """List the project's files in this folder and below it."""
        files = self.project.files
        if self.name == ".":
            return files
        prefix = f"{self.name}/"
        following = islice(files, bisect_left(files, prefix), None)
        inside = takewhile(lambda path: path.startswith(prefix), following)
        return [path.removeprefix(prefix) for path in inside]

    def source_files(self) -> list[str]:
        """List the files that may refer to other files: code and settings."""
        return [path for path in self.files() if _SOURCE_NAME.search(path)]

    def code_files(self) -> list[str]:
        """List the source files that are no mere settings or data."""
        return [path for path in self.source_files() if not path.endswith(_SETTINGS_SUFFIXES)]

    def matching(self, *globs: str) -> list[str]:
        """List the files that the globs select. A bare name matches at any depth."""
        try:
            return list(filter(GlobSet(globs).matches, self.files()))
        except GlobError:
            return []

    def holding(self, name: str) -> list["Folder"]:
        """List the folders below this one that hold a file of this name."""
        paths = [path for path in self.files() if path.endswith(f"/{name}")]
        return [self.child(posixpath.dirname(path)) for path in paths]

    def first(self, *files: str) -> str | None:
        """Return the first of these files that exists."""
        for file in files:
            if os.path.isfile(self.path / file):
                return file
        return None

    def exists(self, path: str) -> bool:
        """Tell whether there is a file or folder, even one that git ignores."""
        return os.path.exists(self.path / path)

    def text(self, file: str) -> str:
        """Return a file's text, or "" if there is no such file."""
        if not self.first(file):
            return ""
        try:
            with open(self.path / file, "rb") as stream:
                data = stream.read(_MAX_FILE_BYTES)
        except OSError:
            self.note(f"{self.from_root(file)} could not be read.")
            return ""
        try:
            return decode_settings(data, file)
        except ReceiptError:
            return data.decode(errors="replace")  # all that we look for is ASCII

    def toml(self, file: str) -> Table:
        """Return a TOML file's table."""
        return self._parse(file, tomllib.loads)

    def json(self, file: str) -> Table:
        """Return a JSON file's object."""
        return self._parse(file, json.loads)

    def yaml(self, file: str) -> Table:
        """Return a YAML file's mapping, in which every plain value is a string."""
        return self._parse(file, lambda text: yaml.load(text, yaml.BaseLoader))

    def note(self, sentence: str) -> None:
        """Tell the user something."""
        self.project.notes.append(sentence)

    def note_missing(self, program: str, source: str) -> None:
        """Tell the user that a tool which the project uses gets no check."""
        self.note(f"{program} is used by {source} but is not installed, so it has no check.")

    def needs_setup(self, *argv: str) -> None:
        """Tell the user to run a command in this folder before the first run."""
        self.project.setup.append(SetupCommand(argv, self.name))

    def _parse(self, file: str, parse: Callable[[str], object]) -> Table:
        text = self.text(file)
        try:
            return table(parse(text)) if text else {}
        except (ValueError, RecursionError, yaml.YAMLError) as error:
            cause = " ".join(str(error).split())
            self.note(f"{self.from_root(file)} was left out, as it does not parse: {cause}.")
            return {}


def table(value: object, *keys: str) -> Table:
    """Return the table at a path of keys, or an empty one, whatever a file really holds there."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def tables(value: object) -> list[Table]:
    """Return the tables in what should be a list of them."""
    items = value if isinstance(value, list) else []
    return [item for item in items if isinstance(item, dict)]


def strings(value: object) -> list[str]:
    """Return the strings in what should be one string or a list of them."""
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, str)]


def is_on_path(program: str) -> bool:
    """Tell whether a program is installed."""
    return shutil.which(program) is not None


def is_side_folder(path: str) -> bool:
    """Tell whether a folder holds examples, fixtures or others' code, and so no project of ours."""
    return path != "." and any(map(_SIDE_FOLDER.fullmatch, path.split("/")))


def is_within(path: str, folders: Iterable[str]) -> bool:
    """Tell whether a path is one of these folders, or lies below one."""
    return any(folder == "." or f"{path}/".startswith(f"{folder}/") for folder in folders)
