"""The index: a cache of redacted units, searchable by the words of their bodies, names and paths."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from failure_lens.context.units import MODULE, Unit
from failure_lens.context.words import words
from receipt_core.db import Database

# A unit's id is its file's id, shifted, plus its place in the file. So a search needs no join to group by file.
_SHIFT = 20
_SEARCH = "USING fts5(words, tokenize = 'porter unicode61 remove_diacritics 2')"
_SCHEMA = (
    """CREATE TABLE files (
        id INTEGER PRIMARY KEY,
        path BLOB NOT NULL UNIQUE,  -- bytes, as a name need not be UTF-8
        version TEXT NOT NULL,      -- of the content, and of the code that parsed it
        units INTEGER NOT NULL,
        generated INTEGER NOT NULL,
        skipped TEXT                -- why it has no units
    )""",
    "CREATE INDEX files_by_version ON files (version)",
    """CREATE TABLE units (
        id INTEGER PRIMARY KEY, symbol TEXT, start INTEGER, end INTEGER, declaration INTEGER, defines TEXT, text TEXT
    )""",
    "CREATE TABLE definitions (unit INTEGER, name TEXT, PRIMARY KEY (unit, name)) WITHOUT ROWID",
    "CREATE INDEX definitions_by_name ON definitions (name)",
    f"CREATE VIRTUAL TABLE bodies {_SEARCH}",  # by unit
    f"CREATE VIRTUAL TABLE names {_SEARCH}",  # by unit
    f"CREATE VIRTUAL TABLE paths {_SEARCH}",  # by file
)
_UNITS = "SELECT * FROM units"

Field = Literal["bodies", "names", "paths"]


class Parsed(NamedTuple):
    units: Sequence[Unit] = ()
    generated: bool = False
    skipped: str | None = None


class File(NamedTuple):
    id: int
    path: str
    version: str
    units: int
    generated: bool
    skipped: str | None


def file_of(unit: int) -> int:
    return unit >> _SHIFT


def is_damage(error: Exception) -> bool:
    """Whether a store's error means that its file is spoilt, and not busy, read-only or out of room."""
    cause = error.__cause__
    code = getattr(
        cause, "sqlite_errorname", "SQLITE_CORRUPT"
    )  # there is none for text that is not UTF-8
    return isinstance(cause, sqlite3.Error) and code.startswith(
        ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")
    )


def _span(file: int) -> tuple[int, int]:
    return file << _SHIFT, (file + 1 << _SHIFT) - 1


class Store:
    def __init__(self, state: Path) -> None:
        self.path = state / "context.sqlite3"
        self._database = Database(self.path, [_SCHEMA])

    @contextmanager
    def read(self, versions: Mapping[str, str]) -> Iterator["Index"]:
        """A consistent view of the files that are indexed at these versions."""
        with self._database.read() as connection:
            connection.row_factory = None
            yield Index(connection, versions)

    def copy(self, version: str) -> Parsed | None:
        """What is known of this content under any path."""
        with self._database.read() as connection:
            row = connection.execute(
                "SELECT id, generated, skipped FROM files WHERE version = ?", [version]
            ).fetchone()
            return (
                Parsed(list(_units_of(connection, row[0]).values()), row[1], row[2])
                if row
                else None
            )

    def save(self, files: Iterable[tuple[str, str, Parsed]], remove: Iterable[str] = ()) -> None:
        """Store `(path, version, parsed)` for each file, in place of what its path had."""
        with self._database.write() as connection:
            for path in remove:
                _remove(connection, path)
            for path, version, parsed in files:
                _remove(connection, path)
                _insert(connection, path, version, parsed)

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
        self.path.with_name(f"{self.path.name}-journal").unlink(missing_ok=True)


def _remove(connection: sqlite3.Connection, path: str) -> None:
    if row := connection.execute(
        "SELECT id FROM files WHERE path = ?", [os.fsencode(path)]
    ).fetchone():
        for table, key in (
            ("units", "id"),
            ("definitions", "unit"),
            ("bodies", "rowid"),
            ("names", "rowid"),
        ):
            connection.execute(f"DELETE FROM {table} WHERE {key} BETWEEN ? AND ?", _span(row[0]))
        connection.execute("DELETE FROM paths WHERE rowid = ?", [row[0]])
        connection.execute("DELETE FROM files WHERE id = ?", [row[0]])


def _insert(connection: sqlite3.Connection, path: str, version: str, parsed: Parsed) -> None:
    row = (os.fsencode(path), version, len(parsed.units), parsed.generated, parsed.skipped)
    file = connection.execute("INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?)", row).lastrowid or 0
    units = list(enumerate(parsed.units, _span(file)[0]))
    titles = ((id_, unit.defines if unit.symbol == MODULE else unit.symbol) for id_, unit in units)
    insert = connection.executemany
    insert("INSERT INTO units VALUES (?, ?, ?, ?, ?, ?, ?)", [(id_, *unit) for id_, unit in units])
    insert(
        "INSERT INTO definitions VALUES (?, ?)",
        [(id_, name) for id_, unit in units for name in unit.defines.split()],
    )
    insert(
        "INSERT INTO bodies (rowid, words) VALUES (?, ?)",
        [(id_, words(unit.text)) for id_, unit in units],
    )
    insert(
        "INSERT INTO names (rowid, words) VALUES (?, ?)",
        [(id_, words(title)) for id_, title in titles if title],
    )
    insert(
        "INSERT INTO paths (rowid, words) VALUES (?, ?)",
        [(file, words(path.rpartition(".")[0] or path))],
    )


def _units_of(connection: sqlite3.Connection, file: int) -> dict[int, Unit]:
    return {
        id_: Unit(*row)
        for id_, *row in connection.execute(f"{_UNITS} WHERE id BETWEEN ? AND ?", _span(file))
    }


class Index:
    """Reads the store. Another process may have indexed another state of the tree, and none of that shows here."""

    def __init__(self, connection: sqlite3.Connection, versions: Mapping[str, str]) -> None:
        self._connection = connection
        self._units: dict[int, Unit] = {}
        self.stored = [
            File(id_, os.fsdecode(path), *row)
            for id_, path, *row in connection.execute("SELECT * FROM files")
        ]
        self.files = {
            file.id: file for file in self.stored if versions.get(file.path) == file.version
        }
        self.size = sum(file.units for file in self.files.values())

    def file(self, unit: int) -> File:
        return self.files[file_of(unit)]

    def unit(self, unit: int) -> Unit:
        if unit not in self._units:
            self._units[unit] = Unit(
                *self._connection.execute(f"{_UNITS} WHERE id = ?", [unit]).fetchone()[1:]
            )
        return self._units[unit]

    def units_of(self, file: int) -> dict[int, Unit]:
        units = _units_of(self._connection, file)
        self._units |= units
        return units

    def defining(self, name: str) -> list[int]:
        return self._current(
            self._connection.execute("SELECT unit FROM definitions WHERE name = ?", [name])
        )

    def containing(self, phrase: str, limit: int) -> list[int]:
        """Some units whose bodies hold these words in a row."""
        query = "SELECT rowid FROM bodies WHERE bodies MATCH ? LIMIT ?"
        return self._current(self._connection.execute(query, [_quoted(phrase), limit]))

    def frequency(self, word: str) -> int:
        """How many bodies hold the word."""
        query = "SELECT count(*) FROM bodies WHERE bodies MATCH ?"
        return int(self._connection.execute(query, [_quoted(word)]).fetchone()[0])

    def search(self, field: Field, word: str) -> list[tuple[int, float]]:
        """The BM25 score of each unit, or for paths each file, that holds the word."""
        query = f"SELECT rowid, -bm25({field}) FROM {field} WHERE {field} MATCH ?"
        rows = self._connection.execute(query, [_quoted(word)]).fetchall()
        if len(self.files) == len(self.stored):
            return rows
        return [
            row for row in rows if (row[0] if field == "paths" else file_of(row[0])) in self.files
        ]

    def _current(self, rows: Iterable[tuple[int]]) -> list[int]:
        return [unit for (unit,) in rows if file_of(unit) in self.files]


def _quoted(phrase: str) -> str:
    """In quotes, FTS5 takes its operators for text."""
    return '"' + phrase.replace('"', '""') + '"'
