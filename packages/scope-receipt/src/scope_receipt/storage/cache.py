"""Text that was extracted from documents, kept apart from the receipts. It is only ever a saving."""

import json
import zlib
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from receipt_core.db import Database
from receipt_core.digest import digest
from receipt_core.errors import ReceiptError

_SCHEMA = (
    "CREATE TABLE texts (edition TEXT, part TEXT, data BLOB NOT NULL, PRIMARY KEY (edition, part))",
)
_BATCH_BYTES = 10_000_000


class Extracted(NamedTuple):
    units: Sequence[str]
    pictures: Mapping[int, str]

    def dump(self, sha256: str) -> tuple[str, str]:
        """Its edition, and the text to cache."""
        text = json.dumps([sha256, self.units, list(self.pictures.items())], ensure_ascii=False)
        return digest(text), text


class Cache:
    """`part` is "" for a document's text, and a unit's number for what OCR read there."""

    def __init__(self, state: Path, is_enabled: bool) -> None:
        self._database = Database(state / "cache.sqlite3", [_SCHEMA])
        self._is_enabled = is_enabled
        self._waiting: list[tuple[str, str, bytes]] = []
        self._waiting_bytes = 0

    def get(self, edition: str, part: str = "") -> str | None:
        if self._is_enabled:
            with suppress(ReceiptError, zlib.error), self._database.read() as connection:
                for row in connection.execute(
                    "SELECT data FROM texts WHERE edition = ? AND part = ?", [edition, part]
                ):
                    return zlib.decompress(row[0]).decode()
        return None

    def extracted(self, edition: str) -> Extracted | None:
        if (text := self.get(edition)) and digest(text) == edition:
            _, units, pictures = json.loads(text)
            return Extracted(units, dict(pictures))
        return None

    def add(self, edition: str, text: str, part: str = "") -> None:
        """It is stored by `flush`, or when enough has gathered."""
        if self._is_enabled:
            self._waiting.append((edition, part, data := zlib.compress(text.encode(), 1)))
            self._waiting_bytes += len(data)
            if self._waiting_bytes > _BATCH_BYTES:
                self.flush()

    def flush(self) -> None:
        rows, self._waiting, self._waiting_bytes = self._waiting, [], 0
        if rows:
            with suppress(ReceiptError), self._database.write() as connection:
                connection.executemany("REPLACE INTO texts VALUES (?, ?, ?)", rows)

    def keep_only(self, editions: Collection[str]) -> None:
        self.flush()
        if not self._is_enabled or not editions:
            self._database.path.unlink(missing_ok=True)
            return
        with suppress(ReceiptError), self._database.write() as connection:
            connection.execute("PRAGMA secure_delete = ON")
            gone = [
                row
                for row in connection.execute("SELECT DISTINCT edition FROM texts")
                if row[0] not in editions
            ]
            connection.executemany("DELETE FROM texts WHERE edition = ?", gone)
