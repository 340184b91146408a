"""All SQL for runs."""

import json
import sqlite3
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from failure_lens.diagnostics.models import Analysis, Counts, Diagnostic, Place
from failure_lens.logs.log import Log
from failure_lens.models import State
from failure_lens.runs.records import CheckRecord, RunRecord
from receipt_core.budget import Json
from receipt_core.db import Database
from receipt_core.tree import Change, Snapshot, blobs
from receipt_core.tree.blobs import BlobStore

KEPT_RUNS = 50
KEPT_BASES = 100

_VERSION_1 = (
    blobs.SCHEMA,
    "CREATE TABLE settings (salt TEXT NOT NULL)",
    "INSERT INTO settings VALUES (hex(randomblob(16)))",
    """CREATE TABLE runs (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE, state TEXT NOT NULL, created_at TEXT NOT NULL,
        checks TEXT NOT NULL,  -- JSON
        tree TEXT NOT NULL     -- in blobs
    )""",
    """CREATE TABLE results (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        run TEXT NOT NULL, name TEXT NOT NULL,
        record TEXT NOT NULL,     -- JSON
        analysis TEXT, log TEXT,  -- in blobs, once the check has ended
        UNIQUE (run, name)
    )""",
    """CREATE TABLE bases (  -- commits and conversations that later work may be compared with
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        label TEXT NOT NULL UNIQUE,
        inputs TEXT NOT NULL  -- JSON: for each check, the digest of its inputs there
    )""",
)
_RUNS = "SELECT id, state, created_at, checks, tree FROM runs"


class RunStore:
    def __init__(self, state: Path) -> None:
        self._database = Database(state / "runs.sqlite3", [_VERSION_1])

    def runs(self) -> list[RunRecord]:
        """The latest first."""
        rows = self._query(f"{_RUNS} ORDER BY number DESC")
        return [
            RunRecord(id_, state, at, json.loads(checks), tree)
            for id_, state, at, checks, tree in rows
        ]

    def records(self) -> list[CheckRecord]:
        """The latest first."""
        return [
            _record(text)
            for (text,) in self._query("SELECT record FROM results ORDER BY number DESC")
        ]

    def salt(self) -> str:
        with self._database.read() as connection:
            return str(connection.execute("SELECT salt FROM settings").fetchone()[0])

    def changes(self, stored: str, tree: Snapshot) -> list[Change]:
        with self._database.read() as connection:
            return BlobStore(connection).changes(stored, tree)

    def environment(self, record: CheckRecord) -> Json:
        with self._database.read() as connection:
            return dict(json.loads(BlobStore(connection).get(record.environment)))

    def analysis(self, record: CheckRecord) -> Analysis:
        data = self._output("analysis", record)
        return _analysis(data) if data else Analysis(complete=False)

    def log(self, record: CheckRecord) -> Log:
        return Log(**self._output("log", record) or asdict(Log([], [], 0, False)))

    def has_base(self, label: str) -> bool:
        return bool(self._query("SELECT 1 FROM bases WHERE label = ?", label))

    def add_base(self, label: str, inputs: Mapping[str, str]) -> None:
        with self._database.write() as connection:
            connection.execute(
                "REPLACE INTO bases VALUES (NULL, ?, ?)", [label, json.dumps(inputs)]
            )
            older = "SELECT number FROM bases ORDER BY number DESC LIMIT -1 OFFSET ?"
            connection.execute(f"DELETE FROM bases WHERE number IN ({older})", [KEPT_BASES])

    def begin_run(self, run: RunRecord, tree: Snapshot) -> None:
        """The caller holds the lock, so any other run that reads as running is dead."""
        with self._database.write() as connection:
            connection.execute("UPDATE runs SET state = 'interrupted' WHERE state = 'running'")
            BlobStore(connection).put_tree(tree)
            row = [run.id, run.state, run.created_at, json.dumps(run.checks), run.tree]
            connection.execute("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?)", row)

    def begin_check(self, record: CheckRecord, tree: Snapshot, environment: Json) -> CheckRecord:
        with self._database.write() as connection:
            blobs = BlobStore(connection)
            blobs.put_tree(tree)
            record = record._replace(environment=blobs.put(json.dumps(environment).encode()))
            row = [record.run_id, record.check, _text(record)]
            connection.execute("INSERT INTO results VALUES (NULL, ?, ?, ?, NULL, NULL)", row)
        return record

    def end_check(self, record: CheckRecord, analysis: Analysis, log: Log) -> None:
        with self._database.write() as connection:
            outputs = [
                BlobStore(connection).put(json.dumps(part, default=vars).encode())
                for part in (analysis, log)
            ]
            update = (
                "UPDATE results SET record = ?, analysis = ?, log = ? WHERE run = ? AND name = ?"
            )
            connection.execute(update, [_text(record), *outputs, record.run_id, record.check])

    def end_run(self, run_id: str, state: State) -> None:
        with self._database.write() as connection:
            connection.execute("UPDATE runs SET state = ? WHERE id = ?", [state, run_id])
            _forget_old_runs(connection)

    def _output(self, column: str, record: CheckRecord) -> Any:
        with self._database.read() as connection:
            query = f"SELECT {column} FROM results WHERE run = ? AND name = ?"
            row = connection.execute(query, [record.run_id, record.check]).fetchone()
            return json.loads(BlobStore(connection).get(row[0])) if row and row[0] else None

    def _query(self, query: str, *values: str) -> list[sqlite3.Row]:
        if not self._database.exists():
            return []
        with self._database.read() as connection:
            return connection.execute(query, values).fetchall()


def _forget_old_runs(connection: sqlite3.Connection) -> None:
    """Keep the latest runs, each check's latest, and each check's latest failure on every base."""
    old = {
        id_
        for (id_,) in connection.execute(
            "SELECT id FROM runs ORDER BY number DESC LIMIT -1 OFFSET ?", [KEPT_RUNS]
        )
    }
    if not old:
        return
    records = [
        _record(text)
        for (text,) in connection.execute("SELECT record FROM results ORDER BY number")
    ]
    bases = {
        pair
        for (text,) in connection.execute("SELECT inputs FROM bases")
        for pair in json.loads(text).items()
    }
    failures = {
        (r.check, r.inputs): r.run_id
        for r in records
        if r.status == "failed" and (r.check, r.inputs) in bases
    }
    old -= {*{record.check: record.run_id for record in records}.values(), *failures.values()}
    if old:
        connection.executemany("DELETE FROM runs WHERE id = ?", [(id_,) for id_ in old])
        connection.executemany("DELETE FROM results WHERE run = ?", [(id_,) for id_ in old])
        kept = [record for record in records if record.run_id not in old]
        trees = [*_column(connection, "tree", "runs"), *(record.tree for record in kept)]
        outputs = [
            *_column(connection, "analysis", "results"),
            *_column(connection, "log", "results"),
        ]
        BlobStore(connection).sweep(trees, [*outputs, *(record.environment for record in kept)])


def _column(connection: sqlite3.Connection, column: str, table: str) -> Iterable[str]:
    return [value for (value,) in connection.execute(f"SELECT {column} FROM {table}")]


def _text(record: CheckRecord) -> str:
    return json.dumps(record._asdict(), default=vars)


def _record(text: str) -> CheckRecord:
    data = json.loads(text)
    return CheckRecord(
        **data
        | {
            "rewritten": tuple(data["rewritten"]),
            "tests": data["tests"] and Counts(**data["tests"]),
        }
    )


def _analysis(data: Json) -> Analysis:
    def diagnostic(item: Json) -> Diagnostic:
        places, frames = (
            tuple(Place(**place) for place in item.pop(key)) for key in ("places", "frames")
        )
        return Diagnostic(**item, places=places, frames=frames)

    tests = data["tests"] and Counts(**data["tests"])
    return Analysis(
        tuple(map(diagnostic, data["diagnostics"])), tests, data["tail"], data["complete"]
    )
