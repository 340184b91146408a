"""All SQL for conversations: what each began with, and how often it has been stopped."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from receipt_core.db import Database, state_folder, write_private
from receipt_core.digest import digest
from receipt_core.tree import Change, Snapshot, blobs
from receipt_core.tree.blobs import BlobStore

T = TypeVar("T")

KEPT = 200  # conversations

_VERSION_1 = (
    blobs.SCHEMA,
    """CREATE TABLE beginnings (
        number INTEGER PRIMARY KEY AUTOINCREMENT, conversation TEXT NOT NULL UNIQUE, tree TEXT NOT NULL,
        record TEXT NOT NULL  -- JSON
    )""",
    "CREATE TABLE stops (number INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL UNIQUE, record TEXT NOT NULL)",
)


class StartState(NamedTuple):
    root: str
    commit: str | None
    tree: str
    settings: Mapping[str, str]
    uncommitted_tests: Mapping[str, Sequence[Sequence[Any]]]  # by file; the commit has all others
    reviews: Mapping[str, Sequence[Any]]  # by state folder: its reads, its credits and its source
    worktrees: Mapping[
        str, Sequence[str]
    ]  # the others, by top: the commit, and a digest of what is uncommitted


class StopState(NamedTuple):
    blocked: int = 0  # times in a row
    let_go_at: str | None = None  # a digest of the tree and the coverage at that time
    told: Sequence[str] = ()  # digests of what the user has been told


class ConversationStore:
    def __init__(self, state: Path) -> None:
        self._state = state
        self._database = Database(state / "conversations.sqlite3", [_VERSION_1])

    def beginning(self, conversation: str) -> StartState | None:
        if not self._database.exists():
            return None
        with self._database.read() as connection:
            row = connection.execute(
                "SELECT record FROM beginnings WHERE conversation = ?", [conversation]
            ).fetchone()
        return StartState(**json.loads(row[0])) if row else None

    def begin(self, conversation: str, beginning: StartState, tree: Snapshot) -> None:
        """The first record of a conversation stands."""
        with self._database.write() as connection:
            row = [
                conversation,
                BlobStore(connection).put_tree(tree),
                json.dumps(beginning._asdict()),
            ]
            connection.execute("INSERT OR IGNORE INTO beginnings VALUES (NULL, ?, ?, ?)", row)
            if connection.execute(_forget("beginnings")).rowcount:
                BlobStore(connection).sweep(
                    key for (key,) in connection.execute("SELECT tree FROM beginnings").fetchall()
                )

    def tree(self, key: str) -> Snapshot:
        with self._database.read() as connection:
            return BlobStore(connection).tree(key)

    def changes(self, key: str, tree: Snapshot) -> list[Change]:
        with self._database.read() as connection:
            return BlobStore(connection).changes(key, tree)

    def update_stops(self, key: str, decide: Callable[[StopState], tuple[StopState, T]]) -> T:
        with self._database.write() as connection:
            row = connection.execute("SELECT record FROM stops WHERE key = ?", [key]).fetchone()
            before = StopState(**json.loads(row[0])) if row else StopState()
            after, answer = decide(before)
            if after != before:
                connection.execute(
                    "REPLACE INTO stops VALUES (NULL, ?, ?)", [key, json.dumps(after._asdict())]
                )
                connection.execute(_forget("stops"))
        return answer

    def copy_of(self, name: str, text: str) -> Path:
        """A file with this text, from which a policy that was never committed can be restored."""
        path = state_folder(self._state) / f"{digest(text)[:8]}-{name}"
        write_private(path, text.encode())
        return path


def _forget(table: str) -> str:
    return f"DELETE FROM {table} WHERE number IN (SELECT number FROM {table} ORDER BY number DESC LIMIT -1 OFFSET {KEPT})"
