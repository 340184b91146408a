"""One run at a time. The system drops the lock when its holder dies, so that blocks nobody."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from receipt_core.commands import command
from receipt_core.errors import ReceiptError
from receipt_core.state import state_folder
from receipt_core.system import sqlite_uri

_PATIENCE_SECONDS = 0.5  # for someone who is only asking whether it is held


class RunActive(ReceiptError):
    """Another run holds the project's lock."""


class RunLock:
    """An empty SQLite file, as that locks alike on every platform, and between threads too."""

    def __init__(self, state: Path) -> None:
        self._path = state / "run.lock"

    @contextmanager
    def held(self) -> Iterator["HeldLock"]:
        """Hold the lock, or raise `RunActive`."""
        with closing(HeldLock(self._path)) as lock:
            yield lock

    def is_held(self) -> bool:
        """Tell whether any process or thread holds the lock."""
        try:
            uri = sqlite_uri(self._path, "ro")
            with closing(sqlite3.connect(uri, timeout=0, uri=True)) as connection:
                connection.execute("PRAGMA user_version")
        except sqlite3.Error as error:
            return error.sqlite_errorname == "SQLITE_BUSY"
        return False


class HeldLock:
    """The lock, from when it is taken until it is closed."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._connection = _lock(path)

    def renew(self) -> None:
        """Take the lock again if its file was deleted, as by a check that runs `git clean`."""
        if self._path.exists():
            return
        with suppress(RunActive):
            renewed = _lock(self._path)
            self._connection.close()
            self._connection = renewed

    def close(self) -> None:
        """Give up the lock."""
        self._connection.close()


def _lock(path: Path) -> sqlite3.Connection:
    state_folder(path.parent)
    if not path.exists():  # closing the file would drop a lock that another of our threads holds
        path.touch(mode=0o600)
    connection = sqlite3.connect(path, timeout=_PATIENCE_SECONDS, isolation_level=None)
    try:
        connection.execute("PRAGMA journal_mode = OFF")
        connection.execute("BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        connection.close()
        if error.sqlite_errorname != "SQLITE_BUSY":
            raise ReceiptError(f"{path} cannot be locked: {error}.") from error
        advice = f"`{command('failure-lens', 'summary')}` shows how far it is."
        raise RunActive(f"Another run is active in this project. {advice}") from None
    return connection
