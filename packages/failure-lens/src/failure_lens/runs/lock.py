"""One run at a time. The system drops the lock when its holder dies, so a dead run blocks nobody."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from receipt_core.commands import command
from receipt_core.db import state_folder
from receipt_core.errors import ReceiptError

_PATIENCE_SECONDS = 0.5  # for someone who is only asking whether it is held


class RunLock:
    """An empty SQLite file, as that locks alike on every platform, and between threads too."""

    def __init__(self, state: Path) -> None:
        self._path = state / "run.lock"

    @contextmanager
    def held(self) -> Iterator[None]:
        state_folder(self._path.parent)
        if (
            not self._path.exists()
        ):  # closing the file would drop a lock that another of our threads holds
            self._path.touch(mode=0o600)
        with closing(
            sqlite3.connect(self._path, timeout=_PATIENCE_SECONDS, isolation_level=None)
        ) as connection:
            try:
                connection.execute("PRAGMA journal_mode = OFF")
                connection.execute("BEGIN EXCLUSIVE")
            except sqlite3.Error as error:
                if error.sqlite_errorname != "SQLITE_BUSY":
                    raise ReceiptError(f"{self._path} cannot be locked: {error}.") from error
                advice = command("failure-lens", "summary")
                raise ReceiptError(
                    f"Another run is active in this project. `{advice}` shows how far it is."
                ) from None
            yield

    def is_held(self) -> bool:
        try:
            with closing(
                sqlite3.connect(f"{self._path.as_uri()}?mode=ro", timeout=0, uri=True)
            ) as connection:
                connection.execute("PRAGMA user_version")
        except sqlite3.Error as error:
            return error.sqlite_errorname == "SQLITE_BUSY"
        return False
