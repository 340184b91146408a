"""Searching the index."""

import sqlite3
from collections.abc import Mapping
from typing import Literal

from failure_lens.context.cutting.units import Import, Unit
from failure_lens.context.index import tables
from failure_lens.context.index.tables import FileId, IndexedFile, UnitId, file_of


class Index:
    """A view of the index that holds only the files at the given versions.

    Another process may have indexed another state of the tree, and none of that shows here.
    """

    def __init__(self, connection: sqlite3.Connection, versions: Mapping[str, str]) -> None:
        self._connection = connection
        self._units: dict[UnitId, Unit] = {}
        self._whole_files: dict[FileId, dict[UnitId, Unit]] = {}
        self._definitions: dict[str, list[UnitId]] = {}
        self.stored_files = tables.select_files(connection)
        self.files = {
            file.id: file for file in self.stored_files if versions.get(file.path) == file.version
        }
        self.unit_count = sum(file.unit_count for file in self.files.values())
        self.is_current = len(self.stored_files) == len(self.files) == len(versions)

    def file(self, unit: UnitId) -> IndexedFile:
        """Return the file that holds a unit."""
        return self.files[file_of(unit)]

    def unit(self, unit: UnitId) -> Unit:
        """Return the unit that has this id."""
        if unit not in self._units:
            self._units |= tables.select_units(self._connection, range(unit, unit + 1))
        return self._units[unit]

    def units_of(self, file: FileId) -> dict[UnitId, Unit]:
        """Return all units of a file, in the order of their lines."""
        if file not in self._whole_files:
            self._whole_files[file] = tables.select_units(self._connection, tables.unit_ids(file))
            self._units |= self._whole_files[file]
        return self._whole_files[file]

    def imports_of(self, file: FileId) -> list[Import]:
        """List what a file imports."""
        return tables.select_imports(self._connection, file)

    def defining(self, name: str) -> list[UnitId]:
        """List the units that define a name."""
        if name not in self._definitions:
            rows = self._connection.execute("SELECT unit FROM definitions WHERE name = ?", [name])
            self._definitions[name] = [unit for (unit,) in rows if file_of(unit) in self.files]
        return self._definitions[name]

    def containing(self, phrase: str, limit: int) -> list[UnitId]:
        """List up to `limit` units whose bodies hold these words in a row."""
        rows = self._connection.execute(
            "SELECT rowid FROM bodies WHERE bodies MATCH ? LIMIT ?", [_quoted(phrase), limit]
        )
        return [unit for (unit,) in rows if file_of(unit) in self.files]

    def frequency(self, word: str) -> int:
        """Count the units whose bodies hold a word."""
        rows = self._connection.execute(
            "SELECT count(*) FROM bodies WHERE bodies MATCH ?", [_quoted(word)]
        )
        return int(rows.fetchone()[0])

    def search_units(self, table: Literal["bodies", "names"], word: str) -> dict[UnitId, float]:
        """Return the BM25 score of each unit that has a word in its body, or in its name."""
        scores = self._search(table, word)
        if len(self.files) == len(self.stored_files):
            return scores
        return {unit: score for unit, score in scores.items() if file_of(unit) in self.files}

    def search_paths(self, word: str) -> dict[FileId, float]:
        """Return the BM25 score of each file that has a word in its path."""
        scores = self._search("paths", word)
        return {file: score for file, score in scores.items() if file in self.files}

    def _search(self, table: str, word: str) -> dict[int, float]:
        query = f"SELECT rowid, -bm25({table}) FROM {table} WHERE {table} MATCH ?"
        return dict(self._connection.execute(query, [_quoted(word)]).fetchall())


def _quoted(phrase: str) -> str:
    """Put a phrase in quotes, where FTS5 takes its own operators for text."""
    return '"' + phrase.replace('"', '""') + '"'
