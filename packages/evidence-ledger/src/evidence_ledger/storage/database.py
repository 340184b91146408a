"""Opening the file that the ledger shares with the npm program."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from evidence_ledger.storage import schema
from evidence_ledger.storage.location import MEMORY, default_path
from receipt_core.db import BUSY_SECONDS, Database
from receipt_core.errors import ReceiptError, describe
from receipt_core.state import LEDGER_FOLDER, state_folder


class SharedDatabase(Database):
    """The ledger's file, in WAL mode as the npm program keeps it, or a ledger in memory."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, schema.MIGRATIONS)
        self._memory: sqlite3.Connection | None = None
        self._memory_lock = threading.Lock()

    def __del__(self) -> None:
        if self._memory:
            self._memory.close()

    def exists(self) -> bool:
        """Return whether there is a ledger to read."""
        return self.path == MEMORY or self.path.exists()

    @contextmanager
    def connect(self) -> Iterator[sqlite3.Connection]:
        """Open the ledger, and create it first if there is none."""
        if self.path == MEMORY:
            with self._memory_lock:
                self._memory = self._memory or self._open()
                yield self._memory
            return
        self._create()
        with closing(self._open()) as connection:
            if self.get_version(connection) == 0:
                schema.adopt(connection, self.path)
            _use_wal(connection)
            yield connection

    def configure(self, connection: sqlite3.Connection) -> None:
        """Return rows by name, and tolerate whatever text other programs have stored."""
        super().configure(connection)
        connection.text_factory = lambda data: data.decode(errors="replace")

    def get_version(self, connection: sqlite3.Connection) -> int:
        """Return the version of our tables, or 0 if the file has none of them."""
        if not schema.table_definition(connection, "receipts_version"):
            return 0
        return int(connection.execute("SELECT total(version) FROM receipts_version").fetchone()[0])

    def set_version(self, connection: sqlite3.Connection, version: int) -> None:
        """Record the version of our tables. The npm program keeps `user_version` at 0."""
        connection.execute("DELETE FROM receipts_version")
        connection.execute("INSERT INTO receipts_version VALUES (?)", [version])

    def _open(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self.path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        self.configure(connection)
        return connection

    def _create(self) -> None:
        try:
            if self.path.parent.name == LEDGER_FOLDER:
                state_folder(self.path.parent)
            else:  # the user's own folder, which git must go on seeing
                self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with suppress(FileExistsError):
                os.close(os.open(self.path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        except OSError as error:
            message = f"The database {self.path} cannot be created: {describe(error)}."
            raise ReceiptError(message) from error
        if not self.path.is_file():
            raise ReceiptError(f"The database {self.path} is not a file.")
        _keep_private(self.path)
        if self.path == default_path():
            _keep_private(self.path.parent)


def _use_wal(connection: sqlite3.Connection) -> None:
    """Switch to WAL mode. SQLite does not wait for the lock that this needs, so we do."""
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
        except sqlite3.OperationalError as error:
            is_busy = error.sqlite_errorname.startswith("SQLITE_BUSY")
            if not is_busy or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
        else:
            return


def _keep_private(path: Path) -> None:
    with suppress(OSError):  # it may be another user's, or on a read-only disk
        mode = path.stat().st_mode
        if mode & 0o077:
            path.chmod(mode & 0o700)
