"""The tables of the index, and how our types are written to their rows and read back."""

import os
import sqlite3
from typing import NamedTuple

from failure_lens.context.cutting.units import MODULE, Import, ParsedFile, Unit
from failure_lens.context.words import words

FileId = int
UnitId = int

# A unit's id is its file's id, shifted, plus its place in the file.
# So a search needs no join to group its results by file.
_UNIT_BITS = 20

_SEARCHABLE = "USING fts5(words, tokenize = 'porter unicode61 remove_diacritics 2')"
MIGRATIONS = (
    (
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
            id INTEGER PRIMARY KEY, symbol TEXT, start INTEGER, end INTEGER,
            declaration INTEGER, defines TEXT, text TEXT
        )""",
        """CREATE TABLE definitions (
            unit INTEGER, name TEXT, PRIMARY KEY (unit, name)
        ) WITHOUT ROWID""",
        "CREATE INDEX definitions_by_name ON definitions (name)",
        f"CREATE VIRTUAL TABLE bodies {_SEARCHABLE}",  # by unit
        f"CREATE VIRTUAL TABLE names {_SEARCHABLE}",  # by unit
        f"CREATE VIRTUAL TABLE paths {_SEARCHABLE}",  # by file
    ),
    (
        "CREATE TABLE imports (file INTEGER, name TEXT, module TEXT, member TEXT)",
        "CREATE INDEX imports_by_file ON imports (file)",
    ),
)


class IndexedFile(NamedTuple):
    """A file as the index lists it."""

    id: FileId
    path: str
    version: str
    unit_count: int
    is_generated: bool
    skip_reason: str | None


def file_of(unit: UnitId) -> FileId:
    """Return the id of the file that holds a unit."""
    return unit >> _UNIT_BITS


def unit_ids(file: FileId) -> range:
    """Return the ids that a file's units may have, in the order of their lines."""
    return range(file << _UNIT_BITS, (file + 1) << _UNIT_BITS)


def select_files(connection: sqlite3.Connection) -> list[IndexedFile]:
    """Read the list of all files."""
    rows = connection.execute("SELECT id, path, version, units, generated, skipped FROM files")
    files = []
    for file, path, version, unit_count, generated, skipped in rows:
        files.append(
            IndexedFile(file, os.fsdecode(path), version, unit_count, bool(generated), skipped)
        )
    return files


def select_units(connection: sqlite3.Connection, ids: range) -> dict[UnitId, Unit]:
    """Read the units that have these ids."""
    rows = connection.execute(
        "SELECT id, symbol, start, end, declaration, defines, text FROM units"
        " WHERE id BETWEEN ? AND ?",
        [ids[0], ids[-1]],
    )
    units = {}
    for unit, symbol, start, end, declaration, defines, text in rows:
        units[unit] = Unit(symbol, start, end, bool(declaration), defines.split(), text)
    return units


def select_imports(connection: sqlite3.Connection, file: FileId) -> list[Import]:
    """Read what a file imports."""
    rows = connection.execute("SELECT name, module, member FROM imports WHERE file = ?", [file])
    return [Import(name, module, member) for name, module, member in rows]


def insert_file(
    connection: sqlite3.Connection, path: str, version: str, parsed: ParsedFile
) -> None:
    """Add a file, which must not be there yet, with all its units and imports."""
    cursor = connection.execute(
        "INSERT INTO files (path, version, units, generated, skipped) VALUES (?, ?, ?, ?, ?)",
        [os.fsencode(path), version, len(parsed.units), parsed.is_generated, parsed.skip_reason],
    )
    file = cursor.lastrowid or 0
    stem = path.rpartition(".")[0] or path
    connection.execute("INSERT INTO paths (rowid, words) VALUES (?, ?)", [file, words(stem)])
    connection.executemany(
        "INSERT INTO imports (file, name, module, member) VALUES (?, ?, ?, ?)",
        [(file, item.name, item.module, item.member) for item in parsed.imports],
    )
    _insert_units(connection, dict(zip(unit_ids(file), parsed.units, strict=False)))


def _insert_units(connection: sqlite3.Connection, units: dict[UnitId, Unit]) -> None:
    rows = []
    definitions = []
    bodies = []
    names = []
    for unit_id, unit in units.items():
        defines = " ".join(unit.defines)
        rows.append(
            (unit_id, unit.symbol, unit.start, unit.end, unit.is_declaration, defines, unit.text)
        )
        definitions += [(unit_id, name) for name in set(unit.defines)]
        bodies.append((unit_id, words(unit.text)))
        title = defines if unit.symbol == MODULE else unit.symbol
        if title:
            names.append((unit_id, words(title)))

    connection.executemany(
        "INSERT INTO units (id, symbol, start, end, declaration, defines, text)"
        " VALUES (?, ?, ?, ?, ?, ?, ?)",
        rows,
    )
    connection.executemany("INSERT INTO definitions (unit, name) VALUES (?, ?)", definitions)
    connection.executemany("INSERT INTO bodies (rowid, words) VALUES (?, ?)", bodies)
    connection.executemany("INSERT INTO names (rowid, words) VALUES (?, ?)", names)


def delete_file(connection: sqlite3.Connection, path: str) -> None:
    """Remove all that is stored under a path, if anything is."""
    row = connection.execute("SELECT id FROM files WHERE path = ?", [os.fsencode(path)]).fetchone()
    if not row:
        return
    [file] = row
    units = unit_ids(file)
    bounds = [units[0], units[-1]]
    connection.execute("DELETE FROM units WHERE id BETWEEN ? AND ?", bounds)
    connection.execute("DELETE FROM definitions WHERE unit BETWEEN ? AND ?", bounds)
    connection.execute("DELETE FROM bodies WHERE rowid BETWEEN ? AND ?", bounds)
    connection.execute("DELETE FROM names WHERE rowid BETWEEN ? AND ?", bounds)
    connection.execute("DELETE FROM imports WHERE file = ?", [file])
    connection.execute("DELETE FROM paths WHERE rowid = ?", [file])
    connection.execute("DELETE FROM files WHERE id = ?", [file])
