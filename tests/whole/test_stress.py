"""Kills, full disks, read-only folders and crowds lose nothing, and earn no false yes."""

import json
import random
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from pathlib import Path

import pytest

from evidence_ledger import Ledger
from failure_lens import FailureLens
from scope_receipt import ScopeReceipt
from tests.hostile import PARSERS
from tests.limits import AS_A_USER, FULL_DISK, limited, linux_only, read_only
from tests.support import Server, cli, cli_json, commit, posix_only, write
from tests.umbrella.conftest import BAD, hook
from umbrella import verify

LOOP = """
import io, json, sys
from contextlib import redirect_stdout
from itertools import count
from pathlib import Path
from evidence_ledger import Ledger
from failure_lens import FailureLens
from scope_receipt import ScopeReceipt
from umbrella import hooks

def begin(conversation):
    sys.stdin = io.TextIOWrapper(io.BytesIO(json.dumps({"session_id": conversation}).encode()))
    with redirect_stdout(io.TextIOWrapper(io.BytesIO())):
        hooks.main(["start", "--client", "claude-code"])
    return conversation

scope = ScopeReceipt()
ledger = Ledger("../ledger.db")
for n in count(1):
    %s
"""


@pytest.fixture
def scope(root):
    write(root, {"docs/long.txt": "line\n" * 5000})
    scope = ScopeReceipt(root / ".scopereceipt")
    scope.scan(root / "docs")
    return scope


@pytest.fixture
def ledger(root):
    return Ledger(root.parent / "ledger.db", project=root)


def kill_while_writing(root, statement):
    """Repeat a write in a process that is killed, three times over. Return what it printed."""
    chance = random.Random(statement)
    acknowledged = []
    for _ in range(3):
        argv = [sys.executable, "-uc", LOOP % statement]
        with subprocess.Popen(argv, cwd=root, stdout=subprocess.PIPE, text=True) as writer:
            first = writer.stdout.readline().strip()
            time.sleep(chance.uniform(0, 0.1))
            writer.kill()
            assert first
            acknowledged += [first, *writer.stdout.read().split()]
    for store in [*root.rglob("*.sqlite3"), *root.parent.glob("*.db")]:
        with closing(sqlite3.connect(store)) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert not verify(root).passed
    return acknowledged


@posix_only
@pytest.mark.usefixtures("scope")
class TestKilledDuringAWrite:
    def test_a_run(self, root):
        for run_id in kill_while_writing(root, "print(FailureLens().run(['lint']).run_id)"):
            assert FailureLens(root).summary(run_id).passed

    def test_a_scan(self, root, scope):
        kill_while_writing(root, "scope.scan('docs'); print(n)")
        assert scope.report().file_count == 3

    def test_a_read(self, root, scope):
        lines = kill_while_writing(root, "print(scope.read('long.txt', n, n).start)")
        [(first_unread, _)] = scope.report().files[2].missing_ranges
        assert first_unread > max(map(int, lines))

    def test_a_waiver(self, root, scope):
        kill_while_writing(root, "scope.waive('a.md', str(n)); print(n)")
        assert scope.report().files[0].waived

    def test_indexing(self, root):
        edit = "Path('new.py').write_text(f'def word(): {n}')"
        kill_while_writing(root, f"{edit}; FailureLens().context('word'); print(n)")
        assert FailureLens(root).context("double").coverage.index_complete

    def test_an_entry(self, root, ledger):
        confirm = "ledger.confirm(ledger.add('unknown', 'q').id, 'a', cite=['file:calc.py'])"
        for entry_id in kill_while_writing(root, f"print({confirm}.id)"):
            assert ledger.get(int(entry_id)).freshness == "fresh"

    def test_clearing_a_session(self, root, ledger):
        add = "ledger.add('unknown', 'q', session='old')"
        kill_while_writing(root, f"{add}; ledger.clear('old'); print(n)")
        assert len(ledger.entries("old")) <= 1

    def test_a_conversations_start(self, root):
        conversations = kill_while_writing(root, "print(begin(str(n)))")
        write(root, {"calc.py": BAD})
        commit(root)  # only a record of the start still shows that this is the agent's work
        assert hook("stop", root, session_id=conversations[-1])["decision"] == "block"


def state_of(root):
    """List every file and folder in which the project's state is kept."""
    folders = [root / name for name in (".failure-lens", ".scopereceipt", ".umbrella")]
    folders.append(root / ".git/receipts")
    paths = []
    for folder in filter(Path.exists, folders):
        paths += [folder, *folder.rglob("*")]
    return paths


@linux_only
@pytest.mark.parametrize("limit", [FULL_DISK, AS_A_USER], ids=["full", "read-only"])
def test_state_that_cannot_be_written(root, scope, ledger, limit):
    FailureLens(write(root, {"calc.py": BAD})).run(["tests"])
    hook("start", root)
    ledger.add("unknown", "kept")
    write(root, {"calc.py": BAD + "#"})

    with read_only(ledger.path, *state_of(root)) if limit == AS_A_USER else nullcontext():
        for command in ("lens run --execute", "scope read a.md", "scope scan docs", "ledger hyp x"):
            done = limited(limit, "umbrella", *command.split(), cwd=root)
            assert done.returncode == 2
            assert done.stdout == ""
            assert done.stderr.count("\n") == 1

        payload = json.dumps({"session_id": "one"})
        words = ["hook", "stop", "--client", "codex"]
        done = limited(limit, "umbrella", *words, cwd=root, stdin=payload)
        assert done.returncode == 0
        assert json.loads(done.stdout) != {}
        assert '"failed"' in limited(limit, "umbrella", "lens", "status", cwd=root).stdout

    for log in root.parent.glob("ledger.db-*"):
        log.chmod(0o700)
    assert scope.report().covered_units == 0
    assert [entry.content for entry in ledger.entries()] == ["kept"]


@linux_only
def test_a_ledger_in_a_read_only_home_still_counts(root, ledger):
    ledger.add("hypothesis", "the cache")
    FailureLens(root).run()
    with read_only(ledger.path, ledger.path.parent):
        done = limited(AS_A_USER, "umbrella", "verify", "--format", "json", cwd=root)
    assert done.returncode == 0
    assert [finding["kind"] for finding in json.loads(done.stdout)["findings"]] == [
        "hypothesis_open"
    ]


def test_the_server_the_command_line_and_hooks_at_once(root, scope, ledger):
    parts = []

    def through_the_server():
        with Server(
            "umbrella", "serve", "--allow-execution", "--max-bytes", 2000, cwd=root
        ) as server:
            for number in range(6):
                parts.extend(server.call("scope_next")["parts"])
                server.call("ledger_add", type="unknown", content=f"server {number}")
            assert server.call("run_checks")["freshness"] == "fresh"

    def through_commands():
        for number in range(6):
            parts.extend(
                cli_json("umbrella", "scope", "next", "--max-bytes", 2000, cwd=root)["parts"]
            )
            cli("umbrella", "ledger", "unknown", f"command {number}", cwd=root)

    def through_hooks():
        for number in range(5):
            hook("start", root, session_id=str(number))
            hook("stop", root, session_id=str(number))

    with ThreadPoolExecutor() as pool:
        jobs = [pool.submit(job) for job in (through_the_server, through_commands, through_hooks)]
    for job in jobs:
        job.result()
    assert sum(part["text"].count("\n") for part in parts) == scope.report().covered_units
    assert len(ledger.entries()) == 12
    assert [finding.kind for finding in verify(root).findings] == ["unread"]


@pytest.mark.parametrize("parser", PARSERS)
def test_repetitive_input_ends_in_a_result_or_a_refusal(parser):
    """At this size a quadratic parser would hang. The benchmarks measure the growth."""
    parse, fragments = PARSERS[parser]
    for fragment in fragments:
        assert parse(fragment * (60_000 // len(fragment))) is not None
