import json
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from datetime import timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from evidence_ledger import Ledger, ReceiptError
from tests.support import cli, cli_json

OLD_TABLE = """CREATE TABLE entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT, type TEXT NOT NULL CHECK(type IN ('fact','hypothesis','rejected','unknown')),
    content TEXT NOT NULL, source TEXT, confidence TEXT NOT NULL DEFAULT 'medium',
    session TEXT NOT NULL DEFAULT 'default',
    created_at TEXT NOT NULL DEFAULT (datetime('now')), updated_at TEXT NOT NULL DEFAULT (datetime('now')))"""


def sql(ledger, statement):
    with closing(sqlite3.connect(ledger.path, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def test_plain_sql_that_knows_only_entries_shares_the_file(ledger):
    ledger.add("fact", "cited", cite=["file:app.py"])
    ledger.add("hypothesis", "open")
    sql(ledger, "INSERT INTO entries (type, content) VALUES ('fact', 'theirs')")
    sql(
        ledger,
        "UPDATE entries SET type = 'rejected', content = content || ' [rejected: no]' WHERE id = 2",
    )
    sql(ledger, "DELETE FROM entries WHERE id = 1")
    assert [(e.id, e.type, e.reason, e.citations) for e in ledger.entries()] == [
        (2, "rejected", "no", ()),
        (3, "fact", None, ()),
    ]
    assert sql(ledger, "PRAGMA journal_mode") + sql(ledger, "PRAGMA user_version") == [
        ("wal",),
        (0,),
    ]
    assert sql(ledger, "SELECT name FROM sqlite_master WHERE type = 'trigger'") == []
    assert ledger.clear("default") == 2
    assert (
        sql(
            ledger,
            "SELECT * FROM receipts_origins UNION ALL SELECT entry, 1, 1 FROM receipts_details",
        )
        == []
    )


def test_an_older_npm_file_keeps_its_ids(ledger):
    sql(ledger, OLD_TABLE)
    sql(
        ledger,
        "INSERT INTO entries (id, type, content) VALUES (4, 'fact', 'old'), (7, 'fact', 'deleted')",
    )
    sql(ledger, "DELETE FROM entries WHERE id = 7")
    assert (ledger.add("policy_decision", "allowed").id, ledger.get(4).content) == (8, "old")


def test_prune_spares_policy_decisions_and_the_recent(ledger):
    for kind in ("unknown", "policy_decision", "unknown"):
        ledger.add(kind, "x")
    sql(ledger, "UPDATE entries SET created_at = '2020-01-01 00:00:00' WHERE id < 3")
    dry = ledger.prune(timedelta(days=1), dry_run=True)
    assert (dry.deleted, dry.scanned, dry.exempted_policy_decisions, len(ledger.entries())) == (
        1,
        3,
        1,
        3,
    )
    ledger.prune(timedelta(days=1))
    assert [entry.id for entry in ledger.entries()] == [2, 3]


steps = st.tuples(st.integers(0, 6), st.integers(1, 6), st.text(min_size=1, max_size=4))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(steps, max_size=14))
def test_export_then_import_loses_nothing_and_twice_adds_nothing(root, script):
    first, second = Ledger(":memory:", project=root), Ledger(":memory:", project=root)
    actions = [
        lambda n, text: first.add("fact", text, cite=[f"file:app.py#{n}"]),
        lambda n, text: first.add("hypothesis", text),
        lambda n, text: first.add("policy_decision", text),
        lambda n, text: first.reject(n, text),
        lambda n, text: first.confirm(n, text, source=text),
        lambda n, text: first.supersede(n, text, source=text),
        lambda n, text: first.conclude(n, [1]),
    ]
    for action, number, text in script:
        with suppress(ReceiptError):
            actions[action](number, text)
    exported = json.loads(json.dumps(first.export()))
    second.import_(exported)
    assert second.import_(exported).imported == 0
    assert second.entries() == first.entries()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_npm_programs_export_is_imported_as_a_shell_saves_it(ledger, tmp_path, encoding):
    old = {
        "session": "ü",
        "facts": [{"content": "no source", "source": None, "confidence": "high"}],
        "unknowns": [],
    }
    (file := tmp_path / "mon café.json").write_bytes(
        json.dumps(old, indent=2).replace("\n", "\r\n").encode(encoding)
    )
    assert cli_json("ledger", "import", file) == {"imported": 1, "skipped": 0}
    assert ledger.export("ü")["facts"] == old["facts"]


def test_a_bad_import_or_database_is_named(ledger):
    bad = json.dumps({"facts": [{"content": "fine"}, {"content": 5}]})
    assert "facts.1.content" in cli("ledger", "import", "-", stdin=bad, code=2).stderr
    assert ledger.entries() == []
    sql(ledger, "UPDATE receipts_version SET version = 99")
    assert "newer release" in cli("ledger", "show", code=2).stderr
    ledger.path.write_bytes(b"garbage" * 999)
    assert "corrupt" in cli("ledger", "show", code=2).stderr


WRITER = """
import sys
from evidence_ledger import Ledger
ledger = Ledger(sys.argv[1])
sys.stdin.read()
for n in range(5):
    fact = ledger.add("fact", f"{sys.argv[2]} {n}", cite=["file:app.py#4"])
    ledger.reject(ledger.add("hypothesis", "guess").id, "no")
    ledger.confirm(ledger.add("unknown", "what?").id, "this", source="s")
"""


def test_sixteen_processes_lose_none_of_400_writes(ledger, root):
    argv = [sys.executable, "-c", WRITER, ledger.path]
    writers = [
        subprocess.Popen([*argv, str(number)], cwd=root, stdin=subprocess.PIPE)
        for number in range(16)
    ]
    for writer in writers:
        writer.stdin.close()
    assert [writer.wait() for writer in writers] == [0] * 16
    summary = ledger.summary()
    assert (len(summary.facts), len(summary.rejected), summary.hypotheses, summary.unknowns) == (
        160,
        80,
        (),
        (),
    )
