"""The file that we share with the npm program: how it is opened, and its schema."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from evidence_ledger.location import default_path
from receipt_core.db import BUSY_SECONDS, Database, state_folder
from receipt_core.errors import ReceiptError, describe

MEMORY = Path(":memory:")
COLUMNS = ("id", "type", "content", "source", "confidence", "session", "created_at", "updated_at")
SIDE_TABLES = ("receipts_origins", "receipts_details", "receipts_history", "receipts_conclusions")

# The npm program's table. Its shape is not ours to change.
_ENTRIES = """(
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    type        TEXT    NOT NULL CHECK(type IN ('fact','hypothesis','rejected','unknown','policy_decision')),
    content     TEXT    NOT NULL,
    source      TEXT,
    confidence  TEXT    NOT NULL DEFAULT 'medium' CHECK(confidence IN ('high','medium','low')),
    session     TEXT    NOT NULL DEFAULT 'default',
    created_at  TEXT    NOT NULL DEFAULT (datetime('now')),
    updated_at  TEXT    NOT NULL DEFAULT (datetime('now'))
)"""
_INDEXES = (
    "CREATE INDEX IF NOT EXISTS idx_session ON entries(session)",
    "CREATE INDEX IF NOT EXISTS idx_type ON entries(type)",
)
# A side row goes with its entry where foreign keys are on, as in the npm program. Elsewhere it is left over,
# so every query starts from `entries`.
_KEY = "entry INTEGER PRIMARY KEY REFERENCES entries(id) ON DELETE CASCADE"
_MIGRATIONS = (
    (
        f"CREATE TABLE IF NOT EXISTS entries {_ENTRIES}",
        *_INDEXES,
        "CREATE TABLE receipts_version (version INTEGER NOT NULL)",
        f"CREATE TABLE receipts_origins ({_KEY}, repository TEXT NOT NULL, origin TEXT NOT NULL)",
        "CREATE INDEX receipts_origins_repository ON receipts_origins(repository)",
        f"""CREATE TABLE receipts_details (
            {_KEY}, citations TEXT, superseded INTEGER NOT NULL, superseded_by INTEGER, supersedes INTEGER
        )""",
        f"CREATE TABLE receipts_history ({_KEY}, revisions TEXT NOT NULL, text TEXT NOT NULL)",
        f"CREATE TABLE receipts_conclusions ({_KEY}, conclusion TEXT NOT NULL)",
    ),
)


class SharedDatabase(Database):
    """Stays in WAL mode with `user_version` 0, as the npm program keeps it. Our version has a table of its own."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, _MIGRATIONS)
        self._memory: sqlite3.Connection | None = None
        self._memory_lock = threading.Lock()

    def exists(self) -> bool:
        return self.path == MEMORY or self.path.exists()

    @contextmanager
    def connect(self) -> Iterator[sqlite3.Connection]:
        if self.path == MEMORY:
            with self._memory_lock:
                self._memory = self._memory or self._open()
                yield self._memory
            return
        self._create()
        with closing(self._open()) as connection:
            if self.get_version(connection) == 0:
                self._adopt(connection)
            _use_wal(connection)
            yield connection

    def __del__(self) -> None:
        if self._memory:
            self._memory.close()

    def get_version(self, connection: sqlite3.Connection) -> int:
        if _definition(connection, "receipts_version") is None:
            return 0
        return int(connection.execute("SELECT total(version) FROM receipts_version").fetchone()[0])

    def set_version(self, connection: sqlite3.Connection, version: int) -> None:
        connection.execute("DELETE FROM receipts_version")
        connection.execute("INSERT INTO receipts_version VALUES (?)", [version])

    def _open(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self.path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        connection.text_factory = lambda data: data.decode(
            errors="replace"
        )  # other programs write here too
        return connection

    def _create(self) -> None:
        try:
            if not self.path.parent.exists():
                state_folder(self.path.parent)
            with suppress(FileExistsError):
                os.close(os.open(self.path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        except OSError as error:
            raise ReceiptError(
                f"The database {self.path} cannot be created: {describe(error)}."
            ) from error
        if not self.path.is_file():
            raise ReceiptError(f"The database {self.path} is not a file.")
        _keep_private(self.path)
        if self.path == default_path():
            _keep_private(self.path.parent)

    def _adopt(self, connection: sqlite3.Connection) -> None:
        """Make sure that an `entries` table which we did not make is a ledger's, and bring it up to date."""
        found = {row[1] for row in connection.execute("PRAGMA table_info(entries)")}
        if found and not found >= set(COLUMNS):
            raise ReceiptError(
                f"The database {self.path} is not a ledger: its table `entries` has other columns."
            )
        if not _lacks_policy_decisions(connection):
            return
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            if _lacks_policy_decisions(
                connection
            ):  # asked again: another process may have been quicker
                _rebuild(connection)


def _definition(connection: sqlite3.Connection, table: str) -> str | None:
    row = connection.execute(
        "SELECT sql FROM sqlite_master WHERE type = 'table' AND name = ?", [table]
    ).fetchone()
    return row[0] if row else None


def _lacks_policy_decisions(connection: sqlite3.Connection) -> bool:
    definition = _definition(connection, "entries") or ""
    return "'hypothesis'" in definition and "policy_decision" not in definition


def _rebuild(connection: sqlite3.Connection) -> None:
    """SQLite cannot alter a CHECK. Ids are kept, and so is the counter, so that none is given out again."""
    columns = ", ".join(COLUMNS)
    for statement in (
        f"CREATE TABLE receipts_rebuilt {_ENTRIES}",
        "INSERT INTO sqlite_sequence SELECT 'receipts_rebuilt', seq FROM sqlite_sequence WHERE name = 'entries'",
        f"INSERT INTO receipts_rebuilt ({columns}) SELECT {columns} FROM entries",
        "DROP TABLE entries",
        "ALTER TABLE receipts_rebuilt RENAME TO entries",
        *_INDEXES,
    ):
        connection.execute(statement)


def _use_wal(connection: sqlite3.Connection) -> None:
    """SQLite does not wait for the lock that this switch needs, so we do."""
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _keep_private(path: Path) -> None:
    with suppress(OSError):  # it may be another user's, or on a read-only disk
        if (mode := path.stat().st_mode) & 0o077:
            path.chmod(mode & 0o700)
