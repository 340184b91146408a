"""What a release stored opens whole in every later one. Add to these tests; remove nothing."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from evidence_ledger import Ledger
from failure_lens import FailureLens
from scope_receipt import ScopeReceipt
from tests.support import posix_only
from tests.umbrella.conftest import hook

FIXTURES = Path(__file__).with_name("fixtures")
WRITTEN_IN = "/srv/app"


@pytest.fixture
def app(tmp_path):
    """A project with a store of each kind at format 1, moved here from where it was written."""
    root = shutil.copytree(FIXTURES / "format-1", tmp_path.resolve() / "app")
    for name, folder in (
        ("runs", ".failure-lens"),
        ("receipts", ".scopereceipt"),
        ("conversations", ".umbrella"),
    ):
        (root / folder).mkdir()
        (root / f"{name}.sqlite3").rename(root / folder / f"{name}.sqlite3")
    (root / "ledger.db").rename(tmp_path / "ledger.db")
    (root / "check.sh").chmod(0o755)
    for file, table, column in (
        (root / ".scopereceipt/receipts.sqlite3", "review", "settings"),
        (root / ".umbrella/conversations.sqlite3", "beginnings", "record"),
        (tmp_path / "ledger.db", "receipts_details", "citations"),
    ):
        with closing(sqlite3.connect(file, isolation_level=None)) as connection:
            moved = json.dumps(str(root))[1:-1]
            connection.execute(
                f"UPDATE {table} SET {column} = replace({column}, ?, ?)", [WRITTEN_IN, moved]
            )
    return root


@posix_only
def test_stored_runs_open_whole(app):
    lens = FailureLens(app)
    [result] = lens.summary().results
    assert (result.status, result.freshness, result.diagnostics[0].places[0].line) == (
        "failed",
        "fresh",
        3,
    )
    assert lens.evidence("latest", "lint").text == "app.py:3:1: F821 Undefined name `rate`"


@posix_only
def test_stored_reading_opens_whole(app):
    scope = ScopeReceipt(app / ".scopereceipt")
    report = scope.report()
    assert [(f.path, f.missing_ranges, f.waived) for f in report.files] == [
        ("a.md", ((3, 3),), False),
        ("b.html", (), False),
        ("c.md", ((1, 1),), True),
    ]
    assert scope.next().parts[0].text == "three\n"
    assert scope.report().status == "COMPLETE"


@posix_only
def test_a_stored_ledger_opens_whole(app):
    summary = Ledger(app.parent / "ledger.db").summary()
    assert {
        key: [entry.id for entry in group] for key, group in summary.groups().items() if group
    } == {
        "facts": [1, 4],
        "rejected": [2],
        "superseded": [3],
    }
    assert (summary.root_causes[0].conclusion.because, summary.facts[1].freshness) == (
        (4,),
        "fresh",
    )


@posix_only
def test_a_stored_conversation_opens_whole(app):
    assert "decision" not in hook("stop", app)
    (app / "failure-lens.toml").unlink()
    assert "policy_changed" in hook("stop", app)["reason"]
