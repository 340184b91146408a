"""Keeping snapshots, and other content, in a store's `blobs` table. What two of them share is stored once."""

import sqlite3
import zlib
from collections.abc import Iterable

from receipt_core.digest import digest
from receipt_core.errors import ReceiptError
from receipt_core.tree.manifest import Change, Snapshot, changes, decode

SCHEMA = "CREATE TABLE blobs (digest TEXT PRIMARY KEY, data BLOB NOT NULL)"

_DIGEST = 64  # characters


class BlobStore:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def put(self, data: bytes, key: str | None = None) -> str:
        key = key or digest(data)
        if not self._connection.execute("SELECT 1 FROM blobs WHERE digest = ?", [key]).fetchone():
            self._connection.execute(
                "INSERT INTO blobs VALUES (?, ?)", [key, zlib.compress(data, 1)]
            )
        return key

    def get(self, key: str) -> bytes:
        row = self._connection.execute("SELECT data FROM blobs WHERE digest = ?", [key]).fetchone()
        try:
            return zlib.decompress(row[0] if row else b"")
        except zlib.error:
            path = self._connection.execute("PRAGMA database_list").fetchone()[2]
            raise ReceiptError(
                f"The database {path} is corrupt. Restore it, or move it aside."
            ) from None

    def put_tree(self, tree: Snapshot) -> str:
        """Returns `tree.digest`."""
        for key, block in tree.blocks.items():
            self.put(block, key)
        return self.put("".join(tree.blocks).encode())

    def tree(self, key: str) -> Snapshot:
        return Snapshot({block: self.get(block) for block in self._blocks(key)})

    def changes(self, key: str, tree: Snapshot) -> list[Change]:
        """From a stored tree to this one. Only the blocks that differ are read."""
        if key == tree.digest:
            return []
        stored = set(self._blocks(key))
        before = decode(self.get(block) for block in stored - tree.blocks.keys())
        return changes(before, decode(tree.blocks[block] for block in tree.blocks.keys() - stored))

    def sweep(self, trees: Iterable[str], others: Iterable[str] = ()) -> None:
        """Delete all but these."""
        kept = {*others, *(block for key in set(trees) for block in (key, *self._blocks(key)))}
        gone = [
            (key,)
            for (key,) in self._connection.execute("SELECT digest FROM blobs")
            if key not in kept
        ]
        self._connection.executemany("DELETE FROM blobs WHERE digest = ?", gone)

    def _blocks(self, key: str) -> list[str]:
        listed = self.get(key).decode()
        return [listed[at : at + _DIGEST] for at in range(0, len(listed), _DIGEST)]
