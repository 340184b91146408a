"""The file that holds the index. It is a cache, and can always be made again."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from failure_lens.context.cutting.units import ParsedFile
from failure_lens.context.index import tables
from failure_lens.context.index.view import Index
from receipt_core.db import Database

_DAMAGE_CODES = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")


class NewFile(NamedTuple):
    """A parsed file that is ready to be stored."""

    path: str
    version: str
    parsed: ParsedFile


class IndexStore:
    """Reads and writes the index in a project's state folder."""

    def __init__(self, state: Path) -> None:
        self.path = state / "context.sqlite3"
        self._database = Database(self.path, tables.MIGRATIONS)

    @contextmanager
    def read(self, versions: Mapping[str, str]) -> Iterator[Index]:
        """Open a consistent view of the files that are indexed at these versions."""
        with self._database.read() as connection:
            connection.row_factory = None  # plain tuples are quicker
            yield Index(connection, versions)

    def find_version(self, version: str) -> ParsedFile | None:
        """Return what is stored of this content under any path, so that a move costs no parsing."""
        with self._database.read() as connection:
            row = connection.execute(
                "SELECT id, generated, skipped FROM files WHERE version = ?", [version]
            ).fetchone()
            if not row:
                return None
            file, generated, skipped = row
            units = tables.select_units(connection, tables.unit_ids(file))
            imports = tables.select_imports(connection, file)
            return ParsedFile(list(units.values()), imports, bool(generated), skipped)

    def save(self, files: Iterable[NewFile], remove: Iterable[str] = ()) -> None:
        """Store each file in place of what its path had, and forget the paths in `remove`."""
        with self._database.write() as connection:
            for path in remove:
                tables.delete_file(connection, path)
            for file in files:
                tables.delete_file(connection, file.path)
                tables.insert_file(connection, file.path, file.version, file.parsed)

    def discard(self) -> None:
        """Delete the index, so that the next use starts a new one."""
        self.path.unlink(missing_ok=True)
        self.path.with_name(f"{self.path.name}-journal").unlink(missing_ok=True)


def is_damage(error: Exception) -> bool:
    """Tell whether a store's error means a spoilt file, and not one that is busy or read-only."""
    cause = error.__cause__
    if not isinstance(cause, sqlite3.Error):
        return False
    # The error for text that is not UTF-8 has no name.
    code: str = getattr(cause, "sqlite_errorname", "SQLITE_CORRUPT")
    return code.startswith(_DAMAGE_CODES)
