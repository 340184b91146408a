"""A source of facts that fails becomes a finding, and the others still count."""

import pytest

from failure_lens import FailureLens
from scope_receipt import ScopeReceipt
from tests.support import write
from tests.umbrella.conftest import BAD
from tests.umbrella.gate.support import finding_of, kinds


@pytest.fixture
def failing(root):
    """The project with a check that fails, and documents that are unread."""
    FailureLens(write(root, {"calc.py": BAD})).run()
    ScopeReceipt(root / ".scopereceipt").scan(root / "docs")
    return root


def damage(folder):
    for store in folder.glob("*.sqlite3"):
        store.write_bytes(b"not a database" * 100)


def test_broken_settings_leave_the_defaults(failing):
    write(failing, {"umbrella.toml": '[gate]\nignore = ["x"]'})
    assert kinds(failing) == {"gate_error": "block", "check_failed": "block", "unread": "block"}
    assert "no key 'ignore'" in finding_of(failing, "gate_error").message


def test_a_damaged_store_of_runs_leaves_the_reading(failing):
    damage(failing / ".failure-lens")
    assert kinds(failing) == {"gate_error": "block", "unread": "block"}
    assert kinds(failing, run=True) == {"gate_error": "block", "unread": "block"}


def test_a_damaged_store_of_reading_leaves_the_checks(failing):
    damage(failing / ".scopereceipt")
    assert kinds(failing) == {"gate_error": "block", "check_failed": "block"}


def test_a_damaged_ledger_only_warns(root, tmp_path):
    FailureLens(root).run()
    write(tmp_path, {"ledger.db": "not a database" * 100})
    assert kinds(root) == {"gate_error": "warn"}
