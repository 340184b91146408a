import json
import signal
import subprocess
import sys

import psutil
import pytest

from failure_lens import FailureLens, ReceiptError
from tests.support import Server, eventually, policy, posix_only, program, write

# The check's child leaves its session, and its grandchild is orphaned at once.
FAMILY = """
import os, subprocess, sys, time
grandchild = "import os, time; open('pid_', 'w').write(str(os.getpid())); os.rename('pid_', 'pid'); time.sleep(90)"
child = f"import subprocess as s, sys, time; s.Popen([sys.executable, '-c', {grandchild!r}], start_new_session=True)"
subprocess.run([sys.executable, "-c", child + "; time.sleep(0.6)"], start_new_session=True)
"""
HANG = FAMILY + "time.sleep(90)"


def project(root, **checks):
    return FailureLens(
        write(root, {"failure-lens.toml": policy(**checks), ".gitignore": "pid*\ngo\n"})
    )


def grandchild(root):
    eventually((root / "pid").exists)
    return int((root / "pid").read_text())


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_timeout_ends_the_whole_tree(tmp_path):
    [result] = project(tmp_path, a={"code": HANG, "timeout_seconds": 5}).run().results
    assert (result.status, result.freshness, result.reasons) == (
        "timeout",
        "unknown",
        ("the run timed out",),
    )
    assert is_gone(grandchild(tmp_path))


def test_a_child_that_holds_the_pipe_does_not_hang_a_passing_check(tmp_path):
    assert (
        project(tmp_path, a=FAMILY + "while not os.path.exists('pid'): time.sleep(0.01)")
        .run()
        .passed
    )
    assert is_gone(grandchild(tmp_path))


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_signal_ends_the_tree_and_the_dead_run_blocks_nobody(tmp_path, name):
    lens = project(tmp_path, a=HANG, b="")
    with subprocess.Popen(
        [program("failure-lens"), "run", "--execute"], cwd=tmp_path, stdout=subprocess.DEVNULL
    ) as run:
        pid = grandchild(tmp_path)
        assert [status.status for status in lens.status()] == ["running", "running"]
        with pytest.raises(ReceiptError, match="Another run is active"):
            lens.run(["b"])
        run.send_signal(getattr(signal, name))
    assert run.returncode != 0
    assert [(s.status, s.freshness) for s in lens.status()] == [
        ("interrupted", "unknown"),
        ("not_run", "unknown"),
    ]
    dead = lens.summary()
    assert lens.run(["b"]).passed
    assert lens.summary(dead.run_id).state == "interrupted"
    eventually(lambda: is_gone(pid))


def test_cancelling_the_call_ends_the_tree(tmp_path):
    lens = project(tmp_path, a=HANG)
    with Server("failure-lens", "serve", "--allow-execution", cwd=tmp_path) as server:
        request = server.start("tools/call", name="run_checks", arguments={})
        pid = grandchild(tmp_path)
        server.cancel(request)
        eventually(lambda: lens.status()[0].status == "interrupted")
        assert is_gone(pid)


def test_a_long_run_is_polled(tmp_path):
    project(tmp_path, a="import os, time\nwhile not os.path.exists('go'): time.sleep(0.02)")
    hurried = "from receipt_core import mcp; mcp.CALL_SECONDS = 1; from failure_lens.cli import main; main()"
    with Server(
        sys.executable, "-c", hurried, "serve", "--allow-execution", cwd=tmp_path
    ) as server:
        run = server.call("run_checks")
        assert run["state"] == "running"
        write(tmp_path, {"go": ""})
        eventually(
            lambda: server.call("get_run_summary", run_id=run["run_id"])["state"] == "completed"
        )
        assert server.call("get_run_summary")["results"][0]["status"] == "passed"


def test_an_error_in_the_middle_of_a_flood_survives(tmp_path):
    flood = "out.write(b'just \\xff noise\\n' * 700_000)"
    code = f"import sys; out = sys.stdout.buffer; {flood}; out.write(b'a.c:7:1: error: boom\\n'); {flood}; exit(1)"
    lens = project(tmp_path, a=code)
    [result] = lens.run().results
    assert (result.diagnostics[0].line, result.log_truncated) == (700_001, True)
    assert lens.evidence("latest", "a", 700_001, 1).text == "a.c:7:1: error: boom"
    assert "were not kept" in lens.evidence("latest", "a", 400_000, 1).text


def test_a_secret_is_caught_across_reads_and_colours(tmp_path):
    halves = ["ghp_" + "aB3" * 4, "\x1b[0m" + "Zy9" * 8 + "\n"]
    code = (
        f"import sys, time\nfor half in {json.dumps(halves)}: print(half, end=''); time.sleep(0.1)"
    )
    lens = project(write(tmp_path, {"check.py": code}), a={"argv": ["{python}", "check.py"]})
    lens.run()
    assert lens.evidence("latest", "a").text == "[REDACTED]"
