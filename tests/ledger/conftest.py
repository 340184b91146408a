import sqlite3
from contextlib import closing

import pytest

from evidence_ledger import Ledger
from tests.support import repository

CODE = "import os\n\n\ndef price(net):\n    rate = lookup(net)\n    return net * rate\n"


@pytest.fixture
def root(tmp_path):
    return repository(tmp_path / "shop", {"app.py": CODE})


@pytest.fixture
def ledger(tmp_path, root, monkeypatch):
    monkeypatch.setenv("EVIDENCE_LEDGER_DB", str(tmp_path / "ledger.db"))
    return Ledger(tmp_path / "ledger.db", project=root)


def sql(ledger, statement):
    """Run a statement as another program would, which knows nothing of our tables."""
    with closing(sqlite3.connect(ledger.path, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def ids(entries):
    return [entry.id for entry in entries]


def earn_conclusion(ledger, because=()):
    """Conclude a new hypothesis, on the given facts and a new cited one, and return it."""
    cause = ledger.add("hypothesis", "the rate")
    rival = ledger.add("hypothesis", "rounding")
    ledger.reject(rival.id, "exact in the trace")
    proof = ledger.add("fact", "it multiplies", cite=["file:app.py#6"])
    return ledger.conclude(cause.id, [proof.id, *because])
