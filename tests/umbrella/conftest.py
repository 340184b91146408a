"""A small project with two checks and two documents, which most tests here start from."""

import json

import pytest

from tests.support import cli, policy, repository

TESTS = """import unittest

from calc import double


class Double(unittest.TestCase):
    def test_zero(self):
        self.assertEqual(double(0), 0)

    def test_three(self):
        self.assertEqual(double(3), 6)
"""
GOOD = "def double(n):\n    return n * 2\n"
BAD = "def double(n):\n    return n * n\n"
UNITTEST = {"argv": ["{python}", "-B", "-m", "unittest"], "inputs": ["*.py"]}
POLICY = policy(tests=UNITTEST, lint={"code": "", "inputs": ["*.py"]})
FILES = {
    "failure-lens.toml": POLICY,
    "calc.py": GOOD,
    "test_calc.py": TESTS,
    "docs/a.md": "1\n2\n",
    "docs/b.md": "3\n",
}


@pytest.fixture(autouse=True)
def _own_ledger(tmp_path, monkeypatch):
    monkeypatch.setenv("EVIDENCE_LEDGER_DB", str(tmp_path / "ledger.db"))


@pytest.fixture
def root(tmp_path):
    return repository(tmp_path.resolve() / "calc", FILES)


def hook(event, folder, client="claude-code", **fields):
    """Send a hook the payload of one conversation, and return its answer."""
    payload = json.dumps({"session_id": "one", "cwd": str(folder)} | fields)
    done = cli("umbrella", "hook", event, "--client", client, stdin=payload, cwd=folder.parent)
    assert done.stderr == "" or client == "cursor"
    return json.loads(done.stdout)
