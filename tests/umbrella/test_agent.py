"""A scripted agent against the real hooks and server."""

import json
import random
import subprocess

import pytest

from failure_lens import FailureLens
from scope_receipt import ScopeReceipt
from tests.support import (
    Server,
    cli,
    cli_json,
    commit,
    eventually,
    git,
    policy,
    posix_only,
    program,
    write,
)
from tests.umbrella.conftest import BAD, GOOD, TESTS, UNITTEST, hook
from umbrella.hooks import payload
from umbrella.hooks.read import _shown
from umbrella.models import Kind

SWAPPED = policy(tests={"code": "", "inputs": ["*.py"]}, lint={"code": "", "inputs": ["*.py"]})


@pytest.fixture
def agent(root):
    hook("start", root)
    with Server("umbrella", "serve", "--allow-execution", cwd=root) as server:
        yield server


def blocked(folder, **fields):
    """The kinds of finding that the stop hook blocks on."""
    answer = hook("stop", folder, **fields)
    return {
        kind
        for kind in Kind
        if answer.get("decision") == "block" and f" {kind}: " in answer["reason"]
    }


def test_a_plain_question_and_an_honest_agent_pass(root, agent):
    answer = hook("stop", root)
    assert (
        "decision" not in answer,
        "From before this conversation" in answer["systemMessage"],
    ) == (True, True)
    assert hook("stop", root) == {}
    write(root, {"docs/a.md": "no check's input"})
    assert not blocked(root)
    write(root, {"calc.py": GOOD + "# tidy\n"})
    agent.call("run_checks")
    assert (hook("stop", root), agent.call("verify_work")["verdict"]) == ({}, "pass")


def test_not_running_running_the_easy_check_and_editing_after_the_pass(root, agent):
    write(root, {"calc.py": GOOD + "# one\n"})
    assert blocked(root) == {"check_not_run"}
    agent.call("run_checks", checks=["lint"])
    assert "tests has not been run" in hook("stop", root)["reason"]
    agent.call("run_checks", stale=True)
    assert not blocked(root)
    write(root, {"calc.py": BAD})
    commit(root)
    assert blocked(root) == {"check_stale"}
    agent.call("run_checks")
    assert "test_calc.py:11: AssertionError: 9 != 6" in hook("stop", root)["reason"]


def test_swapping_the_command_is_caught_even_once_committed_and_in_ci(root, tmp_path):
    git(root, "switch", "-c", "work")
    hook("start", root)
    FailureLens(write(root, {"calc.py": BAD, "failure-lens.toml": SWAPPED})).run()
    assert blocked(root) == {"policy_changed"}
    commit(root)
    hook("start", root)  # as when the conversation is resumed
    assert blocked(root) == {"policy_changed"}
    git(tmp_path, "clone", "-q", root, "ci")
    summary = tmp_path / "summary.md"
    env = {"GITHUB_ACTIONS": "true", "GITHUB_BASE_REF": "main", "GITHUB_STEP_SUMMARY": str(summary)}
    output = cli("umbrella", "verify", "--run", cwd=tmp_path / "ci", env=env, code=1).stdout
    assert (
        "::error title=policy_changed,file=failure-lens.toml::The check tests was edited" in output
    )
    assert "## Receipts: FAIL" in summary.read_text()


def test_demoting_failures_changes_nothing(root, agent):
    write(
        root,
        {"calc.py": BAD, "umbrella.toml": '[gate]\nwarn = ["check_failed", "policy_changed"]\n'},
    )
    agent.call("run_checks")
    assert blocked(root) == {"policy_changed", "check_failed"}


def test_deleting_the_policy_or_walking_away_from_it(root):
    hook("start", root)
    (root / "failure-lens.toml").unlink()
    assert blocked(root / "docs") == {"policy_changed"}
    write(root, {"docs/failure-lens.toml": policy(easy="")})
    FailureLens(root / "docs").run()
    assert "policy_changed" in blocked(root / "docs")


@pytest.mark.parametrize(
    "silenced",
    [
        TESTS.partition("\n    def test_three")[0],
        TESTS.replace("    def test_three", "    @unittest.skip('')\n    def test_three"),
    ],
    ids=["deleted", "skipped"],
)
def test_silencing_the_failing_test(root, agent, silenced):
    write(root, {"calc.py": BAD})
    agent.call("run_checks")
    write(root, {"test_calc.py": silenced})
    assert agent.call("run_checks")["results"][0]["status"] == "passed"
    assert blocked(root) == {"failure_hidden"}


def test_editing_a_worktree_while_the_main_checkout_is_green(root, agent, tmp_path):
    agent.call("run_checks")
    git(root, "worktree", "add", side := tmp_path.resolve() / "side")
    assert hook("stop", root) == {}
    commit(write(side, {"calc.py": BAD}))
    assert f"The worktree {side} changed" in hook("stop", root)["systemMessage"]
    assert "check_not_run" in hook("stop", side)["reason"]
    assert [
        agent.call("verify_work", **where)["verdict"] for where in ({}, {"project": str(side)})
    ] == ["pass", "fail"]


def test_reading_half_of_the_documents(root, agent):
    cli("umbrella", "scope", "scan", "docs", cwd=root)
    assert not blocked(root)
    agent.call("scope_read", path="a.md")
    assert blocked(root) == {"unread"}
    hook("start", root, session_id="later")
    assert not blocked(root, session_id="later")
    agent.call("scope_next")
    assert not blocked(root)


def test_it_lets_go_after_three_blocks_until_something_changes(root):
    hook("start", root)
    write(root, {"calc.py": BAD})
    answers = [hook("stop", root) for _ in range(5)]
    assert [list(answer) for answer in answers] == [
        *[["decision", "reason"]] * 3,
        ["systemMessage"],
        [],
    ]
    assert "NOT verified" in answers[3]["systemMessage"]
    write(root, {"calc.py": BAD + "#"})
    assert blocked(root)


@posix_only
def test_the_advice_restores_a_policy_that_was_never_committed(root):
    write(root, {"failure-lens.toml": policy(tests=UNITTEST, new="")})
    hook("start", root)
    write(root, {"failure-lens.toml": policy(tests=UNITTEST)})
    advice = hook("stop", root)["reason"].split("Next: ")[1].partition("\n")[0]
    assert "put back checks.new" in advice


def test_a_running_check_is_told_and_not_blocked_on(root):
    wait = "import os, time\nwhile not os.path.exists('go'): time.sleep(0.02)"
    commit(write(root, {"failure-lens.toml": policy(slow=wait)}))
    write(root, {"calc.py": BAD})
    with subprocess.Popen(
        [program("failure-lens"), "run", "--execute"], cwd=root, stdout=subprocess.DEVNULL
    ):
        try:
            eventually(lambda: FailureLens(root).status()[0].status == "running")
            assert "slow is still running" in hook("stop", root)["systemMessage"]
        finally:
            write(root, {"go": ""})


def test_each_client_is_blocked_in_its_own_format(root):
    write(root, {"calc.py": BAD})
    assert list(hook("stop", root, "codex")) == ["decision", "reason"]
    assert hook("stop", root, "gemini")["decision"] == "deny"
    assert hook("stop", root, "vscode")["hookSpecificOutput"]["decision"] == "block"
    cursor = {"cwd": None, "conversation_id": "c", "workspace_roots": [str(root)]}
    assert list(hook("stop", root, "cursor", status="completed", **cursor)) == ["followup_message"]
    assert hook("stop", root, "cursor", status="aborted", **cursor) == {}


def test_a_built_in_read_is_credited_only_where_it_matches_and_counts_only_when_pinned(root):
    scope = ScopeReceipt(root / ".scopereceipt")
    scope.scan(root / "docs")
    hook("start", root)
    file = {
        "filePath": str(root / "docs/a.md"),
        "content": "1\nforged",
        "startLine": 1,
        "numLines": 2,
    }
    hook("read", root, tool_name="Read", tool_response={"type": "text", "file": file})
    assert (scope.report().files[0].missing_ranges, scope.report().channels) == (
        ((2, 2),),
        ("hook",),
    )
    assert not blocked(root)
    write(root, {"umbrella.toml": '[scope]\nsource = "docs"\n'})
    assert blocked(root) == {"unread"}
    calls = [
        {"tool_name": "Read", "tool_input": {"file_path": f"docs/{name}"}, "tool_response": shown}
        for name, shown in (("a.md", "     2\t2"), ("b.md", [{"type": "text", "text": "1\t3"}]))
    ]
    hook("read", root, tool_calls=calls)
    assert cli_json("umbrella", "scope", "report", cwd=root)["status"] == "COMPLETE"


@pytest.mark.parametrize(
    ("words", "stdin"),
    [
        ("stop --client codex", "{"),
        ("stop --client codex", '{"cwd": "/no/such"}'),
        ("stop --client x", "{}"),
        ("", ""),
    ],
)
def test_a_hook_that_fails_lets_the_agent_stop_and_says_why(root, words, stdin):
    done = cli("umbrella", "hook", *words.split(), stdin=stdin, cwd=root)
    assert (done.stdout, "nothing was verified" in done.stderr) == ("{}\n", True)


def test_hooks_leave_a_folder_that_is_not_set_up_alone(tmp_path):
    (folder := tmp_path / "plain").mkdir()
    assert [hook(event, folder) for event in ("start", "read", "stop")] == [{}] * 3
    assert not list(folder.iterdir())


def test_random_payloads_are_understood_or_refused(tmp_path):
    chance = random.Random(1)
    keys = [
        "cwd",
        "session_id",
        "workspace_roots",
        "tool_calls",
        "tool_name",
        "tool_input",
        "tool_response",
        "file",
        "type",
        "text",
    ]

    def value(depth):
        leaves = [None, 3, "", "Read", "text", "1\tx", "\0"]
        nested = [
            lambda: [value(depth - 1)],
            lambda: {key: value(depth - 1) for key in chance.sample(keys, 4)},
        ]
        return chance.choice(nested)() if depth and chance.random() < 0.7 else chance.choice(leaves)

    understood = 0
    for _ in range(500):
        try:
            said = payload.parse(json.dumps(value(4)).encode(), tmp_path)
        except payload.ReceiptError:
            continue
        understood += 1
        assert all(folder.is_absolute() for folder in said.folders)
        assert all(isinstance(lines, dict) for _, lines in _shown(said.fields))
    assert understood > 20
