"""Reading and writing entries. They come back with their citations not yet examined."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from evidence_ledger.models import Entry, Status, session_name
from evidence_ledger.storage import search
from evidence_ledger.storage.database import SharedDatabase
from evidence_ledger.storage.rows import SELECT_ENTRIES, entry_from_row, repository_key, side_rows
from evidence_ledger.storage.schema import SIDE_TABLES
from evidence_ledger.storage.search import Condition, all_of
from receipt_core.budget import to_json
from receipt_core.errors import ReceiptError

_LARGEST_INTEGER = (1 << 63) - 1  # that SQLite takes

# The facts that a conclusion since a cutoff rests on, directly or through an older conclusion.
_NEEDED_EVIDENCE = """
    WITH RECURSIVE needed(fact) AS (
        SELECT because.value FROM receipts_conclusions
        CROSS JOIN entries ON entries.id = entry
        CROSS JOIN json_each(conclusion, '$.because') AS because
        WHERE created_at >= ?
        UNION
        SELECT because.value FROM needed
        CROSS JOIN receipts_conclusions ON entry = fact
        CROSS JOIN json_each(conclusion, '$.because') AS because
    )
    SELECT fact FROM needed
"""


class Page(NamedTuple):
    """Which of a query's entries are wanted."""

    offset: int = 0
    limit: int | None = None


EVERY_ENTRY = Page()


class OldEntries(NamedTuple):
    """How many entries were created before a cutoff, and how many of them pruning may spare."""

    total: int
    policy_decisions: int
    evidence: int


class EntryStore:
    """The entries of one database."""

    def __init__(self, path: Path) -> None:
        self._database = SharedDatabase(path)

    def exists(self) -> bool:
        """Return whether the database has been created."""
        return self._database.exists()

    @contextmanager
    def read(self) -> Iterator["Transaction"]:
        """Open a consistent view."""
        with self._database.read() as connection:
            yield Transaction(connection)

    @contextmanager
    def write(self) -> Iterator["Transaction"]:
        """Open a transaction that is stored whole or not at all."""
        with self._database.write() as connection:
            yield Transaction(connection)

    def prepare_search(self) -> None:
        """Bring a large ledger's vocabulary up to date. If it cannot be written, search scans."""
        with suppress(ReceiptError):
            while self._has_unlisted_words():
                with self._database.write() as connection:
                    search.list_words(connection)

    def _has_unlisted_words(self) -> bool:
        with self._database.read() as connection:
            return bool(search.unlisted_blocks(connection))


class Transaction:
    """The queries. Those that return entries return the oldest first."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def get(self, entry_id: int) -> Entry | None:
        """Return the entry with this id, if there is one."""
        if not 0 < entry_id <= _LARGEST_INTEGER:
            return None
        found = self._select(Condition("id = ?", [entry_id]))
        return found[0] if found else None

    def entries(
        self,
        session: str | None,
        *,
        type: str | None = None,
        since: str | None = None,
        prefix: str | None = None,
        page: Page = EVERY_ENTRY,
    ) -> list[Entry]:
        """Return the entries that pass every filter. An empty filter passes all."""
        conditions = []
        if session:
            conditions.append(self._of_session(session))
        if type:
            # `+` keeps SQLite from preferring the index of five types to that of the sessions.
            conditions.append(Condition("+type = ?", [type]))
        if since:
            conditions.append(Condition("created_at >= datetime(?)", [since]))
        if prefix:
            starts_with = "lower(substr(content, 1, length(?))) = lower(?)"
            conditions.append(Condition(starts_with, [prefix, prefix]))
        return self._select(all_of(conditions), page)

    def search(self, words: Sequence[str], session: str | None, page: Page) -> list[Entry]:
        """Return the entries that hold every word, in one session or in all."""
        if session:
            among = self._of_session(session)
        else:
            among = search.candidates(self._connection, words)
        return self._select(all_of([among, search.entries_with(words)]), page)

    def in_session(self, session: str) -> list[Entry]:
        """Return a session's entries. Unlike `entries`, this takes "" as a name."""
        return self._select(self._of_session(session))

    def in_repository(self, repository: str) -> list[Entry]:
        """Return the entries that were written in any worktree of a repository."""
        sql = "id IN (SELECT entry FROM receipts_origins WHERE repository = ?)"
        return self._select(Condition(sql, [repository_key(repository)]))

    def open_or_cited(self, repository: str) -> list[Entry]:
        """Return a repository's hypotheses, its root causes, and its facts with citations."""
        sql = """id IN (
            SELECT id FROM receipts_origins CROSS JOIN entries ON id = receipts_origins.entry
            WHERE repository = ? AND (type = 'hypothesis' OR type = 'fact' AND (
                id IN (SELECT entry FROM receipts_details WHERE citations IS NOT NULL)
                OR id IN (SELECT entry FROM receipts_conclusions)
            ))
        )"""
        return self._select(Condition(sql, [repository_key(repository)]))

    def latest_rejected(self, session: str | None, repository: str, limit: int) -> list[Entry]:
        """Return a repository's latest dead ends, and a session's that name no repository."""
        sql = """id IN (
            SELECT id FROM entries LEFT JOIN receipts_origins ON entry = id
            WHERE type = 'rejected' AND (repository = ? OR repository IS NULL AND session = ?)
            ORDER BY id DESC LIMIT ?
        )"""
        return self._select(Condition(sql, [repository_key(repository), session, limit]))

    def sessions(self) -> list[str]:
        """Return the names of the sessions, in byte order."""
        return sorted({session_name(name) for name in self._stored_sessions()})

    def status(self) -> Status:
        """Return the ledger's size, and the time of its latest entry."""
        query = "SELECT count(*), max(created_at) FROM entries"
        entry_count, last_write_at = self._connection.execute(query).fetchone()
        return Status(entry_count, last_write_at)

    def insert(self, entry: Entry) -> Entry:
        """Store an entry under a new id, and return it with that id."""
        cursor = self._connection.execute(
            """INSERT INTO entries
               (type, content, source, confidence, session, created_at, updated_at)
               VALUES (?, ?, ?, ?, ?, ?, ?)""",
            [
                entry.type,
                entry.content,
                entry.source,
                entry.confidence,
                entry.session,
                entry.created_at,
                entry.updated_at,
            ],
        )
        stored = replace(entry, id=cursor.lastrowid or 0)
        self.annotate(stored)
        return stored

    def update(self, entry: Entry) -> Entry:
        """Store an entry in place of the one with its id, and return it."""
        self._connection.execute(
            """UPDATE entries SET type = ?, content = ?, source = ?, confidence = ?, updated_at = ?
               WHERE id = ?""",
            [entry.type, entry.content, entry.source, entry.confidence, entry.updated_at, entry.id],
        )
        self.annotate(entry)
        return entry

    def annotate(self, entry: Entry) -> None:
        """Store an entry's origin, citations, history and links, and leave its own row alone."""
        for table in SIDE_TABLES:
            self._connection.execute(f"DELETE FROM {table} WHERE entry = ?", [entry.id])
        for table, row in side_rows(entry).items():
            values = [entry.id, *row]
            placeholders = ", ".join("?" * len(values))
            self._connection.execute(f"INSERT INTO {table} VALUES ({placeholders})", values)

    def forget_words(self) -> None:
        """Have the next search list the ledger's words afresh."""
        search.forget_words(self._connection)

    def count_older(self, cutoff: str) -> OldEntries:
        """Count the entries that were created before the cutoff."""
        query = f"""
            SELECT count(*), total(type = 'policy_decision'),
                total(type != 'policy_decision' AND id IN ({_NEEDED_EVIDENCE}))
            FROM entries WHERE created_at < ?
        """
        total, decisions, evidence = self._connection.execute(query, [cutoff, cutoff]).fetchone()
        return OldEntries(total, int(decisions), int(evidence))

    def delete_older(self, cutoff: str, *, policy_decisions: bool) -> None:
        """Delete the entries from before the cutoff, except the evidence of a kept conclusion."""
        sql = f"""created_at < ? AND CASE type
            WHEN 'policy_decision' THEN ? ELSE id NOT IN ({_NEEDED_EVIDENCE})
        END"""
        self._delete(Condition(sql, [cutoff, policy_decisions, cutoff]))

    def delete_session(self, session: str) -> int:
        """Delete a session, and return how many entries it had."""
        return self._delete(self._of_session(session))

    def _stored_sessions(self) -> list[str]:
        query = "SELECT DISTINCT CAST(session AS TEXT) FROM entries"
        return [name for (name,) in self._connection.execute(query)]

    def _of_session(self, session: str) -> Condition:
        """Select a session. The npm program may have stored its name with the secret in it."""
        name = session_name(session)
        if "[REDACTED]" not in name:
            return Condition("session = ?", [name])
        spellings = [each for each in self._stored_sessions() if session_name(each) == name]
        return Condition("session IN (SELECT value FROM json_each(?))", [to_json(spellings)])

    def _delete(self, where: Condition) -> int:
        statement = f"DELETE FROM entries WHERE {where.sql}"
        count = self._connection.execute(statement, where.values).rowcount
        for table in SIDE_TABLES:  # this also takes what other programs' deletes left behind
            orphans = f"DELETE FROM {table} WHERE entry NOT IN (SELECT id FROM entries)"
            self._connection.execute(orphans)
        self.forget_words()
        return count

    def _select(self, where: Condition, page: Page = EVERY_ENTRY) -> list[Entry]:
        # The page is chosen first, so that only its rows are joined.
        chosen = (
            f"SELECT id FROM entries WHERE {where.sql} ORDER BY created_at, id LIMIT ? OFFSET ?"
        )
        query = f"{SELECT_ENTRIES} WHERE id IN ({chosen}) ORDER BY created_at, id"
        limit = _LARGEST_INTEGER if page.limit is None else page.limit
        bounds = [min(limit, _LARGEST_INTEGER), min(page.offset, _LARGEST_INTEGER)]
        rows = self._connection.execute(query, [*where.values, *bounds]).fetchall()
        causes = self._causes_by_fact({row["session"] for row in rows if row["type"] == "fact"})
        return [entry_from_row(row, tuple(causes[row["id"]])) for row in rows]

    def _causes_by_fact(self, sessions: set[str]) -> dict[int, list[int]]:
        """Map each fact of these sessions to the standing root causes that rest on it."""
        causes: dict[int, list[int]] = defaultdict(list)
        query = """
            SELECT entries.id, because.value FROM receipts_conclusions
            CROSS JOIN entries ON entries.id = receipts_conclusions.entry
            LEFT JOIN receipts_details ON receipts_details.entry = entries.id
            CROSS JOIN json_each(conclusion, '$.because') AS because
            WHERE entries.type = 'fact' AND superseded IS NOT 1
                AND session IN (SELECT value FROM json_each(?))
        """
        if sessions:
            for cause, fact in self._connection.execute(query, [to_json(list(sessions))]):
                causes[fact].append(cause)
        return causes
