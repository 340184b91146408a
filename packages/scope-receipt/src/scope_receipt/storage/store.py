"""All SQL for receipts. No document text is kept here."""

import json
import os
import sqlite3
import sys
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from receipt_core import ranges
from receipt_core.commands import command
from receipt_core.db import Database
from receipt_core.ranges import Range
from scope_receipt.errors import NotScanned
from scope_receipt.models import Activity, Channel, Skipped
from scope_receipt.storage import coverage
from scope_receipt.storage.coverage import Pending
from scope_receipt.storage.records import Detail, Entry, Item, Review, SourceFile, Span, path_key

DEFAULT_STATE = ".scopereceipt"
CLAIM_SECONDS = 60  # for a reader that is stuck, or that died where its death cannot be seen

_VERSION_1 = (
    """CREATE TABLE review (
        settings TEXT,  -- JSON; null until the first scan
        reads INTEGER NOT NULL, credits INTEGER NOT NULL, first_read_at TEXT, last_read_at TEXT
    )""",
    "INSERT INTO review VALUES (NULL, 0, 0, NULL, NULL)",
    "CREATE TABLE files (file TEXT NOT NULL)  -- JSON, for batches of the files on disk",
    """CREATE TABLE items (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        key TEXT NOT NULL,         -- the path in NFC
        pending INTEGER NOT NULL,  -- what `next` can still give
        entry TEXT NOT NULL,       -- JSON
        disk TEXT NOT NULL,        -- the digest and signature of the file on disk
        progress TEXT              -- JSON: covered positions, OCR failures, waiver, channels and kinds
    )""",
    "CREATE INDEX items_by_key ON items (key)",
    "CREATE INDEX items_to_read ON items (pending, key) WHERE pending > 0",
    "CREATE TABLE claims (token TEXT, item INTEGER, first INTEGER, last INTEGER, process INTEGER, expires REAL)",
)
_ITEMS = "SELECT id, entry, disk, progress FROM items"
_LAST = "\U0010ffff"


class CoverageStore:
    def __init__(self, state: Path) -> None:
        self.state = state
        self._database = Database(state / "receipts.sqlite3", [_VERSION_1])

    def exists(self) -> bool:
        return self._database.exists()

    def command(self, *arguments: object) -> str:
        """A command of ours on this state, as the reader can run it from the current folder."""
        is_default = self.state == Path(DEFAULT_STATE).resolve()
        return command(
            "scope-receipt", *(() if is_default else ("--state", self.state)), *arguments
        )

    def read(self) -> AbstractContextManager["State"]:
        if not self.exists():
            raise self.not_scanned()
        return self._transaction(self._database.read())

    def write(self) -> AbstractContextManager["State"]:
        return self._transaction(self._database.write())

    def not_scanned(self) -> NotScanned:
        is_old = (self.state / "manifest.json").exists()
        found = "a scan by an older program, which cannot be used" if is_old else "no scan"
        return NotScanned(
            f"{self.state} holds {found}. Scan{' again' * is_old} with: {self.command('scan', 'SOURCE')}"
        )

    @contextmanager
    def _transaction(self, opened: AbstractContextManager[sqlite3.Connection]) -> Iterator["State"]:
        with opened as connection:
            yield State(self, connection)


class State:
    """One transaction."""

    def __init__(self, store: CoverageStore, connection: sqlite3.Connection) -> None:
        self._store, self._execute, self._execute_many = (
            store,
            connection.execute,
            connection.executemany,
        )

    @cached_property
    def _review(self) -> Review | None:
        settings = self._execute("SELECT settings FROM review").fetchone()[0]
        data = json.loads(settings or "{}")
        return (
            Review(**data | {"source": Path(data["source"]), "excludes": tuple(data["excludes"])})
            if data
            else None
        )

    @property
    def review(self) -> Review:
        if not self._review:
            raise self._store.not_scanned()
        return self._review

    def activity(self) -> Activity:
        return Activity(*self._execute("SELECT reads, credits FROM review").fetchone())

    def read_times(self) -> tuple[str | None, str | None]:
        first, last = self._execute("SELECT first_read_at, last_read_at FROM review").fetchone()
        return first, last

    def files(self) -> list[SourceFile]:
        rows = (
            row for (text,) in self._execute("SELECT file FROM files") for row in json.loads(text)
        )
        return [
            SourceFile._make([*row[:4], [Skipped(*each) for each in row[4]], row[5]])
            for row in rows
        ]

    def items(self) -> list[Item]:
        return [_item(*row) for row in self._execute(f"{_ITEMS} ORDER BY key")]

    def find(self, path: str) -> Item | None:
        """Its accents may be spelt either way, unless two files differ in just that."""
        found = [_item(*row) for row in self._execute(f"{_ITEMS} WHERE key = ?", [path_key(path)])]
        return next(
            (item for item in found if item.entry.path == path),
            found[0] if len(found) == 1 else None,
        )

    def has_any_under(self, folder: str) -> bool:
        query = "SELECT 1 FROM items WHERE key >= ? AND key < ? LIMIT 1"
        return any(self._execute(query, span).fetchone() for span in _spans_under(folder))

    def pending(self, kind: Pending, under: str, after: tuple[str, int], limit: int) -> list[Item]:
        """In the order of their keys and ids."""
        query = f"{_ITEMS} WHERE pending > 0 AND pending = ? AND key >= ? AND key < ? AND (key, id) > (?, ?)"
        rows = (
            row
            for low, high in _spans_under(under)
            for row in self._execute(
                f"{query} ORDER BY key, id LIMIT ?", [kind, max(low, after[0]), high, *after, limit]
            )
        )
        return [_item(*row) for row in rows][:limit]

    def replace(
        self, review: Review, files: Sequence[SourceFile], entries: Sequence[Entry], fresh: bool
    ) -> None:
        """An entry that is as it was keeps its id and its progress, even what was credited during the scan."""
        is_same = not fresh and self._review and self._review.source == review.source
        before = {item.entry.path: item for item in self.items()} if is_same else {}
        disks = {file.name: f"{file.sha256} {file.signature or ''}" for file in files}

        def rows() -> Iterator[tuple[object, ...]]:
            for entry in entries:
                old = before.get(entry.path)
                if old and old.entry.version == entry.version:
                    item = old._replace(entry=entry, failed={})
                    id_, pending, progress = item.id, item.pending, _progress(item)
                else:
                    id_, progress = None, None
                    blank, units = entry.detail.blank, entry.units
                    pending = coverage.pending(blank, units) if blank or not units else Pending.TEXT
                yield (
                    id_,
                    path_key(entry.path),
                    int(pending),
                    _dumps(entry),
                    disks[entry.file],
                    progress,
                )

        self._execute("DELETE FROM items")
        self._execute_many("INSERT INTO items VALUES (?, ?, ?, ?, ?, ?)", rows())
        self._execute("DELETE FROM files")
        self._execute("INSERT INTO files VALUES (?)", [_dumps(files)])
        self._execute(
            "UPDATE review SET settings = ?",
            [_dumps(review._asdict() | {"source": str(review.source)})],
        )
        if not is_same:
            self._execute("UPDATE review SET first_read_at = NULL, last_read_at = NULL")

    def item(self, id_: int) -> Item | None:
        row = self._execute(f"{_ITEMS} WHERE id = ?", [id_]).fetchone()
        return _item(*row) if row else None

    def save(self, item: Item) -> None:
        self._execute(
            "UPDATE items SET pending = ?, progress = ? WHERE id = ?",
            [item.pending, _progress(item), item.id],
        )

    def count_read(self) -> None:
        self._execute("UPDATE review SET reads = reads + 1")

    def credit(self, spans: Iterable[Span], channel: Channel) -> list[Span]:
        """Returns what had not been covered before."""
        gained = []
        for item, mine in self._by_item(spans):
            for span in mine:
                gained += [Span(*span[:2], *gap) for gap in ranges.missing(item.covered, span[2:])]
            covered = ranges.merge([*item.covered, *(span[2:] for span in mine)])
            kinds = sorted({*item.kinds, *(span.kind for span in mine)})
            self.save(
                item._replace(
                    covered=covered, channels=sorted({*item.channels, channel}), kinds=kinds
                )
            )
        now = datetime.now(UTC).isoformat(timespec="microseconds")
        update = "UPDATE review SET credits = credits + 1, first_read_at = coalesce(first_read_at, ?), last_read_at = ?"
        self._execute(update, [now, now])
        return gained

    def revoke(self, spans: Iterable[Span]) -> None:
        for item, mine in self._by_item(spans):
            taken = [span[2:] for span in mine]
            self.save(
                item._replace(
                    covered=[gap for span in item.covered for gap in ranges.missing(taken, span)]
                )
            )

    def held(self, but: str = "") -> Mapping[int, list[Range]]:
        """What living readers have claimed and not yet flushed, apart from the one with this token."""
        claims: dict[int, list[Range]] = defaultdict(list)
        query = "SELECT item, first, last, process FROM claims WHERE token != ? AND expires > ?"
        for item, first, last, process in self._execute(query, [but, time.time()]):
            if _is_alive(process):
                claims[item].append((first, last))
        return dict(claims)

    def claim(self, token: str, spans: Sequence[Span]) -> bool:
        """In place of the token's earlier claim. False if any of it has been claimed or read meanwhile."""
        held = self.held(token)
        for item, mine in self._by_item(spans):
            if any(
                coverage.overlaps([*item.covered, *held.get(item.id, ())], span[2:])
                for span in mine
            ):
                return False
        self._execute("DELETE FROM claims WHERE token = ? OR expires < ?", [token, time.time()])
        rows = [
            (token, span.item, *span[2:], os.getpid(), time.time() + CLAIM_SECONDS)
            for span in spans
        ]
        self._execute_many("INSERT INTO claims VALUES (?, ?, ?, ?, ?, ?)", rows)
        return True

    def release(self, token: str) -> None:
        self._execute("DELETE FROM claims WHERE token = ?", [token])

    def _by_item(self, spans: Iterable[Span]) -> Iterator[tuple[Item, list[Span]]]:
        """An item that a rescan has replaced is passed over."""
        grouped: dict[int, list[Span]] = defaultdict(list)
        for span in spans:
            grouped[span.item].append(span)
        return ((item, mine) for id_, mine in grouped.items() if (item := self.item(id_)))


_dumps = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def _spans_under(folder: str) -> list[tuple[str, str]]:
    """The ranges of keys for a path itself, its members, and what is in it as a folder."""
    key = path_key(folder)
    return (
        [(key, f"{key}\x01"), (f"{key}!/", f"{key}!0"), (f"{key}/", f"{key}0")]
        if key
        else [("", _LAST)]
    )


def _item(id_: int, entry: str, disk: str, progress: str | None) -> Item:
    *fields, detail = json.loads(entry)
    found = Entry._make([*fields, Detail(*detail)])
    covered, failed, waiver, channels, kinds = (
        json.loads(progress) if progress else (found.detail.blank, (), None, (), ())
    )
    sha256, _, signature = disk.partition(" ")
    return Item(
        id_,
        found,
        [(a, b) for a, b in covered],
        dict(failed),
        waiver,
        channels,
        kinds,
        sha256,
        signature or None,
    )


def _progress(item: Item) -> str:
    return _dumps([item.covered, list(item.failed.items()), item.waiver, item.channels, item.kinds])


def _is_alive(process: int) -> bool:
    if sys.platform == "win32":  # there, `kill` with 0 would send Ctrl-C
        return True
    try:
        os.kill(process, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    return True
