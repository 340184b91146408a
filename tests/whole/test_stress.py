"""Kills, full disks, read-only folders and crowds: nothing acknowledged is lost, and nothing becomes a false yes."""

import json
import random
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from evidence_ledger import Ledger
from failure_lens import FailureLens
from scope_receipt import ScopeReceipt
from tests.hostile import PARSERS
from tests.support import Server, cli, cli_json, posix_only, program, write
from tests.umbrella.conftest import BAD, hook
from umbrella import verify
from umbrella.conversations.store import ConversationStore

# Each does one kind of write for ever, and prints what it has been told is stored.
WRITERS = {
    "run": "print(FailureLens().run(['lint']).run_id)",
    "scan": "scope.scan('docs'); print(n)",
    "read": "print(scope.read('long.txt', n, n).start)",
    "waive": "scope.waive('a.md', str(n)); print(n)",
    "index": "Path('new.py').write_text(f'def word(): {n}'); FailureLens().context('word'); print(n)",
    "entry": "print(ledger.confirm(ledger.add('unknown', 'q').id, 'a', cite=['file:calc.py']).id)",
    "prune": "ledger.add('unknown', 'q', session='old'); ledger.clear('old'); print(n)",
    "begin": "start.answer(payload.Payload(str(n), (Path.cwd(),), {}), None); print(n)",
}
LOOP = """
from itertools import count
from pathlib import Path
from evidence_ledger import Ledger
from failure_lens import FailureLens
from scope_receipt import ScopeReceipt
from umbrella.hooks import payload, start
scope, ledger = ScopeReceipt(), Ledger('../ledger.db')
for n in count(1):
    %s
"""


@pytest.fixture
def scope(root):
    scope = ScopeReceipt(root / ".scopereceipt")
    scope.scan(write(root, {"docs/long.txt": "line\n" * 5000}) / "docs")
    return scope


@posix_only
@pytest.mark.parametrize("kind", WRITERS)
def test_kill_9_during_a_write(root, scope, kind):
    chance, acknowledged = random.Random(kind), []
    for _ in range(3):
        argv = [sys.executable, "-uc", LOOP % WRITERS[kind]]
        with subprocess.Popen(argv, cwd=root, stdout=subprocess.PIPE, text=True) as writer:
            acknowledged.append(writer.stdout.readline().strip())
            time.sleep(chance.uniform(0, 0.1))
            writer.kill()
            acknowledged += writer.stdout.read().split()
    for path in [*root.glob(".*/*.sqlite3"), *root.parent.glob("*.db")]:
        with closing(sqlite3.connect(path)) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    report, ledger = scope.report(), Ledger(root.parent / "ledger.db")
    is_kept = {
        "run": lambda said: FailureLens(root).summary(said).passed,
        "scan": lambda said: report.file_count == 3,
        "read": lambda said: report.files[2].missing_ranges[0][0] > int(said),
        "waive": lambda said: report.files[0].waived,
        "index": lambda said: FailureLens(root).context("double").coverage.index_complete,
        "entry": lambda said: ledger.get(int(said)).freshness == "fresh",
        "prune": lambda said: len(ledger.entries("old")) <= 1,
        "begin": lambda said: ConversationStore(root / ".umbrella").beginning(said),
    }[kind]
    assert all(map(is_kept, acknowledged))
    assert not verify(root).passed


FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
# Root ignores file modes until it gives up the capabilities to.
AS_A_USER = (
    "import ctypes; [ctypes.CDLL(None).prctl(24, capability, 0, 0, 0) for capability in (1, 2)]"
)


@pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits and capabilities")
@pytest.mark.parametrize("trouble", [FULL_DISK, AS_A_USER], ids=["full", "read-only"])
def test_state_that_cannot_be_written(root, scope, trouble):
    def limited(*words, stdin=""):
        code = f"{trouble}; import os, sys; os.execv(sys.argv[1], sys.argv[1:])"
        done = cli(
            sys.executable,
            "-c",
            code,
            program("umbrella"),
            *words,
            cwd=root,
            code=None,
            stdin=stdin,
        )
        return done.returncode, done.stdout, done.stderr

    FailureLens(write(root, {"calc.py": BAD})).run(["tests"])
    hook("start", root)
    (ledger := Ledger(root.parent / "ledger.db")).add("unknown", "kept")
    state = [
        ledger.path,
        *(
            path
            for name in (".failure-lens", ".scopereceipt", ".umbrella")
            for path in root.glob(f"{name}/*")
        ),
    ]
    for path in [*state, *{path.parent for path in state[1:]}] if trouble == AS_A_USER else ():
        path.chmod(0o500)
    for words in (
        ["lens", "run", "--execute"],
        ["scope", "read", "a.md"],
        ["scope", "scan", "docs"],
        ["ledger", "hyp", "x"],
    ):
        code, output, error = limited(*words)
        assert (code, output, error.count("\n")) == (2, "", 1), error
    write(root, {"calc.py": BAD + "#"})
    code, output, error = limited(
        "hook", "stop", "--client", "codex", stdin=json.dumps({"session_id": "one"})
    )
    assert (code, output, "nothing was verified" in error) == (0, "{}\n", True)
    assert '"failed"' in limited("lens", "status")[1]
    for path in [*{path.parent for path in state[1:]}, *state, *root.parent.glob("ledger.db-*")]:
        path.chmod(0o700)
    assert (scope.report().covered_units, [entry.content for entry in ledger.entries()]) == (
        0,
        ["kept"],
    )


def test_the_server_the_command_line_and_hooks_at_once(root, scope):
    def through_the_server():
        with Server(
            "umbrella", "serve", "--allow-execution", "--max-bytes", 2000, cwd=root
        ) as server:
            texts = []
            for number in range(6):
                texts += [part["text"] for part in server.call("scope_next")["parts"]]
                server.call("ledger_add", type="unknown", content=f"server {number}")
            assert server.call("run_checks")["freshness"] == "fresh"
            return texts

    def through_commands():
        texts = []
        for number in range(6):
            texts += [
                p["text"]
                for p in cli_json("umbrella", "scope", "next", "--max-bytes", 2000, cwd=root)[
                    "parts"
                ]
            ]
            cli("umbrella", "ledger", "unknown", f"command {number}", cwd=root)
        return texts

    def through_hooks():
        for number in range(5):
            hook("start", root, session_id=str(number))
            hook("stop", root, session_id=str(number))
        return []

    with ThreadPoolExecutor() as pool:
        jobs = [pool.submit(job) for job in (through_the_server, through_commands, through_hooks)]
    assert (
        "".join(text for job in jobs for text in job.result()).count("\n")
        == scope.report().covered_units
    )
    assert len(Ledger(root.parent / "ledger.db").entries()) == 12
    assert [finding.kind for finding in verify(root).findings] == ["unread"]


@pytest.mark.parametrize("parser", PARSERS)
def test_repetitive_input_ends_in_a_result_or_a_refusal(parser):
    """At this size a quadratic parser would hang. The benchmarks measure the growth."""
    parse, fragments = PARSERS[parser]
    outcomes = [parse(fragment * (60_000 // len(fragment))) for fragment in fragments]
    assert all(outcome is not None for outcome in outcomes)
