"""Private, versioned SQLite stores that several processes may use at once."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

from receipt_core.errors import ReceiptError, describe
from receipt_core.state import state_folder as state_folder
from receipt_core.state import write_private as write_private

BUSY_SECONDS = 15.0

_ADVICE = {
    "SQLITE_BUSY": "is locked by another process. Try again when that has finished",
    "SQLITE_CORRUPT": "is corrupt. Restore it, or move it aside to start afresh",
    "SQLITE_NOTADB": "is corrupt or not a database. Restore it, or move it aside to start afresh",
    "SQLITE_FULL": "cannot grow: the disk is full",
    "SQLITE_READONLY": "is read-only. Check the permissions of the file and its folder",
    "SQLITE_CANTOPEN": "cannot be opened. Check the permissions of the file and its folder",
    "SQLITE_IOERR": "could not be read or written. Check the disk and its free space",
}


class Database:
    """A store that connects for each transaction, so that threads share nothing.

    `migrations` only ever grows: step n holds the statements that turn version n - 1 into version n.
    The rollback journal is used, as WAL can corrupt a busy store before SQLite 3.51.3.
    """

    def __init__(self, path: Path, migrations: Sequence[Sequence[str]]) -> None:
        self.path = path
        self._migrations = migrations

    def exists(self) -> bool:
        """A broken link counts, so that it is not taken for an empty store."""
        return os.path.lexists(self.path)

    def read(self) -> AbstractContextManager[sqlite3.Connection]:
        """A consistent view. Like `write`, it creates and migrates the store first."""
        return self._transaction("BEGIN")

    def write(self) -> AbstractContextManager[sqlite3.Connection]:
        """All or nothing, with other writers kept waiting."""
        return self._transaction("BEGIN IMMEDIATE")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        try:
            with self.connect() as connection:
                self._migrate(connection)
                with connection:
                    connection.execute(begin)
                    yield connection
        except sqlite3.Error as error:
            code = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
            advice = _ADVICE.get(code, f"cannot be used: {error}")
            raise ReceiptError(f"The database {self.path} {advice}.") from error

    def _migrate(self, connection: sqlite3.Connection) -> None:
        if not self._pending(connection):
            return
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            for step in self._pending(
                connection
            ):  # asked again: another process may have been quicker
                for statement in step:
                    connection.execute(statement)
            self.set_version(connection, len(self._migrations))

    def _pending(self, connection: sqlite3.Connection) -> Sequence[Sequence[str]]:
        found, known = self.get_version(connection), len(self._migrations)
        if found > known:
            raise ReceiptError(
                f"The database {self.path} was written by a newer release (format {found}; this one reads "
                f"up to {known}). Upgrade to use it."
            )
        return self._migrations[found:]

    # A store that shares its file with another program overrides these three.

    def connect(self) -> AbstractContextManager[sqlite3.Connection]:
        try:
            if not self.path.exists():
                state_folder(self.path.parent)
                self.path.touch(mode=0o600)
        except OSError as error:
            raise ReceiptError(
                f"The database {self.path} cannot be created: {describe(error)}."
            ) from error
        connection = sqlite3.connect(self.path, timeout=BUSY_SECONDS, isolation_level=None)
        connection.row_factory = sqlite3.Row
        return closing(connection)

    def get_version(self, connection: sqlite3.Connection) -> int:
        return int(connection.execute("PRAGMA user_version").fetchone()[0])

    def set_version(self, connection: sqlite3.Connection, version: int) -> None:
        connection.execute(f"PRAGMA user_version = {version:d}")
