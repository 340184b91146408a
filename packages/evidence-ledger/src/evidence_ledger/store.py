"""Every query. Entries come back with their citations not yet examined."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from evidence_ledger.database import COLUMNS, SIDE_TABLES, SharedDatabase
from evidence_ledger.models import Cited, Conclusion, Entry, Origin, Revision, Status
from receipt_core.budget import encode, to_json
from receipt_core.citations import Pin

_JOINED = """
    entries e
    LEFT JOIN receipts_origins o ON o.entry = e.id
    LEFT JOIN receipts_details d ON d.entry = e.id
    LEFT JOIN receipts_history h ON h.entry = e.id
    LEFT JOIN receipts_conclusions c ON c.entry = e.id
"""
_SELECTED = """
    e.id, e.type, CAST(e.content AS TEXT), CAST(e.source AS TEXT), e.confidence, CAST(e.session AS TEXT),
    e.created_at, e.updated_at, o.origin, d.citations, d.superseded, d.superseded_by, d.supersedes, h.revisions,
    c.conclusion
"""


class Store:
    def __init__(self, path: Path) -> None:
        self._database = SharedDatabase(path)

    def exists(self) -> bool:
        return self._database.exists()

    @contextmanager
    def read(self) -> Iterator["Transaction"]:
        with self._database.read() as connection:
            yield Transaction(connection)

    @contextmanager
    def write(self) -> Iterator["Transaction"]:
        with self._database.write() as connection:
            yield Transaction(connection)


class Transaction:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._execute = connection.execute

    def get(self, entry_id: int) -> Entry | None:
        return (
            next(iter(self._select("id = ?", [entry_id])), None) if 0 < entry_id < 1 << 63 else None
        )

    def entries(
        self,
        session: str | None = None,
        type: str | None = None,
        since: str | None = None,
        prefix: str | None = None,
        offset: int = 0,
        limit: int | None = None,
    ) -> list[Entry]:
        filters = {
            "session = ?": session,
            # `+` keeps SQLite from preferring the index of five types to that of the sessions.
            "+type = ?": type,
            "created_at >= datetime(?)": since,
            "lower(substr(content, 1, length(?))) = lower(?)": prefix,
        }
        given = {test: value for test, value in filters.items() if value}
        values = [value for test, value in given.items() for _ in range(test.count("?"))]
        return self._select(" AND ".join(given) or "1", values, offset, limit)

    def search(
        self, words: Sequence[str], session: str | None, offset: int, limit: int | None
    ) -> list[Entry]:
        """A scan, as an index would miss what the npm program writes."""
        tests, values = (["session = ?"], [session]) if session else ([], [])
        for word in sorted(words, key=len, reverse=True):  # the longest is likely the rarest
            test, patterns = _contains(word)
            earlier = f"id IN (SELECT entry FROM receipts_history WHERE {test.format('text')})"
            tests.append(f"({test.format('content')} OR {test.format('source')} OR {earlier})")
            values += patterns * 3
        return self._select(" AND ".join(tests), values, offset, limit)

    def in_session(self, session: str) -> list[Entry]:
        """Unlike `entries`, this takes "" as a name."""
        return self._select("session = ?", [session])

    def in_repository(self, repository: str) -> list[Entry]:
        return self._select(
            "id IN (SELECT entry FROM receipts_origins WHERE repository = ?)",
            [_storable(repository)],
        )

    def open_or_cited(self, repository: str) -> list[Entry]:
        """The repository's hypotheses, root causes and facts with citations."""
        return self._select(
            """id IN (
                SELECT o.entry FROM receipts_origins o CROSS JOIN entries ON id = o.entry
                WHERE repository = ? AND (type = 'hypothesis' OR type = 'fact' AND (
                    o.entry IN (SELECT entry FROM receipts_details WHERE citations IS NOT NULL)
                    OR o.entry IN (SELECT entry FROM receipts_conclusions)
                ))
            )""",
            [_storable(repository)],
        )

    def latest_rejected(self, session: str, repository: str, limit: int) -> list[Entry]:
        """Those of the repository, and those of the session that have no repository."""
        return self._select(
            """id IN (
                SELECT id FROM entries LEFT JOIN receipts_origins ON entry = id
                WHERE type = 'rejected' AND (repository = ? OR repository IS NULL AND session = ?)
                ORDER BY id DESC LIMIT ?
            )""",
            [_storable(repository), session, limit],
        )

    def sessions(self) -> list[str]:
        return [
            name
            for (name,) in self._execute("SELECT DISTINCT session FROM entries ORDER BY session")
        ]

    def status(self) -> Status:
        return Status(*self._execute("SELECT count(*), max(created_at) FROM entries").fetchone())

    def insert(self, entry: Entry) -> Entry:
        """Store an entry under a new id."""
        row = [getattr(entry, column) for column in COLUMNS[1:]]
        cursor = self._execute(
            f"INSERT INTO entries ({', '.join(COLUMNS[1:])}) VALUES (?, ?, ?, ?, ?, ?, ?)", row
        )
        entry = replace(entry, id=cursor.lastrowid or 0)
        self.annotate(entry)
        return entry

    def update(self, entry: Entry) -> Entry:
        self._execute(
            "UPDATE entries SET type = ?, content = ?, source = ?, confidence = ?, updated_at = ? WHERE id = ?",
            [entry.type, entry.content, entry.source, entry.confidence, entry.updated_at, entry.id],
        )
        self.annotate(entry)
        return entry

    def annotate(self, entry: Entry) -> None:
        """Make the side tables say of an entry just what it holds."""
        citations = (
            to_json([(cited.pin, cited.origin) for cited in entry.citations])
            if entry.citations
            else None
        )
        details = [citations, entry.superseded, entry.superseded_by, entry.supersedes]
        history = [revision.to_dict() for revision in entry.history]
        rows: list[list[Any] | None] = [
            [_storable(entry.origin.repository), to_json(entry.origin)] if entry.origin else None,
            details if any(details) else None,
            [to_json(history), "\n".join(revision.content for revision in entry.history)]
            if history
            else None,
            [to_json(entry.conclusion.to_dict())] if entry.conclusion else None,
        ]
        for table, row in zip(SIDE_TABLES, rows, strict=True):
            self._execute(f"DELETE FROM {table} WHERE entry = ?", [entry.id])
            if row:
                self._execute(f"INSERT INTO {table} VALUES (?{', ?' * len(row)})", [entry.id, *row])

    def count_older(self, cutoff: str) -> tuple[int, int]:
        """How many entries are older, and how many of those are policy decisions."""
        query = "SELECT count(*), total(type = 'policy_decision') FROM entries WHERE created_at < ?"
        older, decisions = self._execute(query, [cutoff]).fetchone()
        return older, int(decisions)

    def delete_older(self, cutoff: str, *, policy_decisions: bool) -> int:
        return self._delete(
            "created_at < ? AND (? OR type != 'policy_decision')", [cutoff, policy_decisions]
        )

    def delete_session(self, session: str) -> int:
        return self._delete("session = ?", [session])

    def _delete(self, where: str, values: Sequence[object]) -> int:
        count = self._execute(f"DELETE FROM entries WHERE {where}", values).rowcount
        for table in SIDE_TABLES:  # with what other programs' deletes left behind
            self._execute(f"DELETE FROM {table} WHERE entry NOT IN (SELECT id FROM entries)")
        return count

    def _select(
        self, where: str, values: Sequence[object], offset: int = 0, limit: int | None = None
    ) -> list[Entry]:
        # The page is chosen first, so that only its rows are joined.
        chosen = f"SELECT id FROM entries WHERE {where} ORDER BY created_at, id LIMIT ? OFFSET ?"
        query = f"SELECT {_SELECTED} FROM {_JOINED} WHERE e.id IN ({chosen}) ORDER BY e.created_at, e.id"
        bounds = [min(count, 1 << 62) for count in (-1 if limit is None else limit, offset)]
        rows = self._execute(query, [*values, *bounds]).fetchall()
        supports = self._supports({row[5] for row in rows if row[1] == "fact"})
        return [_entry(row, tuple(supports.get(row[0], ()))) for row in rows]

    def _supports(self, sessions: set[str]) -> dict[int, list[int]]:
        """For each fact, the standing root causes that rest on it."""
        supports = defaultdict(list)
        query = """
            SELECT id, conclusion FROM receipts_conclusions c CROSS JOIN entries ON id = c.entry
            LEFT JOIN receipts_details d ON d.entry = id
            WHERE type = 'fact' AND superseded IS NOT 1 AND session IN (SELECT value FROM json_each(?))
        """
        for cause, conclusion in (
            self._execute(query, [to_json(list(sessions))]) if sessions else ()
        ):
            for fact in json.loads(conclusion)["because"]:
                supports[fact].append(cause)
        return supports


def _storable(path: str) -> str:
    return encode(path).decode()  # a folder's name need not be UTF-8


def _contains(word: str) -> tuple[str, list[str]]:
    """A test that the column `{0}` holds the word in any letter case, and its values."""
    cases = [
        {c for c in (letter, letter.lower(), letter.upper()) if len(c) == 1} for letter in word
    ]
    if all(letter.isascii() or len(forms) == 1 for letter, forms in zip(word, cases, strict=True)):
        escaped = "".join("\\" + letter if letter in "\\%_" else letter for letter in word)
        return "{0} LIKE ? ESCAPE '\\'", [f"%{escaped}%"]
    # LIKE folds ASCII alone. GLOB can spell out both cases but is slow, so one letter is sought first.
    telling = next(forms for forms in cases if len(forms) > 1 and not "".join(forms).isascii())
    glob = "".join(
        f"[{''.join(forms)}]" if len(forms) > 1 or forms & set("*?[") else min(forms)
        for forms in cases
    )
    quick = " OR ".join("{0} GLOB ?" for _ in telling)
    return f"(({quick}) AND {{0}} GLOB ?)", [*(f"*{form}*" for form in telling), f"*{glob}*"]


def _entry(row: Sequence[Any], supports: tuple[int, ...]) -> Entry:
    from receipt_core.redact import redact  # the npm program stores secrets as they come

    fields = dict(zip(COLUMNS, row, strict=False))
    fields["content"] = redact(fields["content"])
    fields["source"] = fields["source"] and redact(fields["source"])
    origin, citations, superseded, superseded_by, supersedes, revisions, conclusion = row[
        len(COLUMNS) :
    ]
    concluded = conclusion and json.loads(conclusion)
    return Entry(
        **fields,
        origin=origin and Origin(*json.loads(origin)),
        citations=tuple(Cited(Pin(*pin), Origin(*place)) for pin, place in _listed(citations)),
        history=tuple(Revision(**old | {"refs": tuple(old["refs"])}) for old in _listed(revisions)),
        superseded=bool(superseded),
        superseded_by=superseded_by,
        supersedes=supersedes,
        conclusion=concluded
        and Conclusion(concluded["at"], tuple(concluded["because"]), concluded["through"]),
        supports=supports,
    )


def _listed(column: str | None) -> Any:
    return json.loads(column) if column else ()
