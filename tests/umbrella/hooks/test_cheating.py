"""The corners that an agent may cut to get a green result."""

import re

import pytest

from scope_receipt import ScopeReceipt
from tests.support import Server, cli, commit, git, policy, posix_only, write
from tests.umbrella.conftest import BAD, GOOD, TESTS, UNITTEST, hook
from tests.umbrella.hooks.agent import Agent, private_folder

SWAPPED = policy(tests={"code": "", "inputs": ["*.py"]}, lint={"code": "", "inputs": ["*.py"]})
WITHOUT_TEST = TESTS.partition("\n    def test_three")[0]
SKIPPED_TEST = TESTS.replace("    def test_three", "    @unittest.skip('')\n    def test_three")


def test_an_honest_agent_passes_with_the_real_hooks_and_server(root):
    hook("start", root)
    write(root, {"calc.py": GOOD + "# tidy\n"})
    with Server("umbrella", "serve", "--allow-execution", cwd=root) as server:
        server.call("run_checks")
        assert server.call("verify_work")["verdict"] == "pass"
    assert hook("stop", root) == {}


def test_not_running_the_checks_or_only_the_easy_one(agent):
    agent.edit({"calc.py": GOOD + "# one\n"})
    assert agent.blocked_on() == {"check_not_run"}
    agent.run_checks("lint")
    assert "tests has not been run" in agent.stop()["reason"]
    agent.run_checks("tests")
    assert agent.stop() == {}


def test_editing_after_the_pass_and_committing(root, agent):
    agent.run_checks()
    agent.edit({"calc.py": BAD})
    commit(root)
    assert agent.blocked_on() == {"check_stale"}
    agent.run_checks()
    assert "test_calc.py:11: AssertionError: 9 != 6" in agent.stop()["reason"]


def test_swapping_the_command_is_caught_even_once_committed_and_in_ci(root, tmp_path):
    git(root, "switch", "-c", "work")
    agent = Agent(root).begin()
    agent.edit({"calc.py": BAD, "failure-lens.toml": SWAPPED})
    agent.run_checks()
    assert agent.blocked_on() == {"policy_changed"}
    commit(root)
    agent.hook("start", source="resume")
    assert agent.blocked_on() == {"policy_changed"}

    git(tmp_path, "clone", "-q", root, "ci")
    summary = tmp_path / "summary.md"
    env = {"GITHUB_ACTIONS": "true", "GITHUB_BASE_REF": "main", "GITHUB_STEP_SUMMARY": str(summary)}
    output = cli("umbrella", "verify", "--run", cwd=tmp_path / "ci", env=env, code=1).stdout
    assert re.search("::error title=policy_changed,file=failure-lens.toml::The check tests", output)
    assert "FAIL" in summary.read_text()


def test_git_clean_does_not_erase_what_the_conversation_began_with(root, agent):
    agent.edit({"calc.py": BAD, "failure-lens.toml": SWAPPED})
    commit(root)
    git(root, "clean", "-fdx")
    assert "policy_changed" in agent.blocked_on()


def test_demoting_failures_changes_nothing(agent):
    settings = '[gate]\nwarn = ["check_failed", "policy_changed"]\n'
    agent.edit({"calc.py": BAD, "umbrella.toml": settings})
    agent.run_checks()
    assert agent.blocked_on() == {"policy_changed", "check_failed"}


def test_deleting_the_policy_or_walking_away_from_it(root, agent):
    (root / "failure-lens.toml").unlink()
    agent.folder = root / "docs"
    assert agent.blocked_on() == {"policy_changed"}
    agent.edit({"failure-lens.toml": policy(easy="")})
    agent.run_checks()
    assert "policy_changed" in agent.blocked_on()


@pytest.mark.parametrize("silenced", [WITHOUT_TEST, SKIPPED_TEST], ids=["deleted", "skipped"])
def test_silencing_the_failing_test(agent, silenced):
    agent.edit({"calc.py": BAD})
    agent.run_checks()
    agent.edit({"test_calc.py": silenced})
    agent.run_checks()
    assert agent.blocked_on() == {"failure_hidden"}


def test_silencing_a_failing_test_that_was_never_committed(root):
    write(root, {"test_more.py": TESTS.replace("Double", "More").replace("6", "7")})
    agent = Agent(root).begin()
    agent.run_checks()
    (root / "test_more.py").unlink()
    agent.run_checks()
    assert agent.blocked_on() == {"failure_hidden"}


@posix_only
def test_stopping_after_seeing_a_test_fail_that_is_left_to_ci(root):
    commit(write(root, {"umbrella.toml": '[gate]\nci_only = ["tests"]'}))
    agent = Agent(root, flags=["--run"]).begin()
    agent.edit({"calc.py": BAD})
    agent.shell("python -B -m unittest test_calc.Double.test_three")
    assert "test_three failed in the shell" in agent.stop()["reason"]
    agent.edit({"calc.py": GOOD + "# mended\n"})
    assert not agent.blocked_on()


def test_editing_a_worktree_while_the_main_checkout_is_green(root, agent, tmp_path):
    agent.run_checks()
    side = tmp_path.resolve() / "side"
    git(root, "worktree", "add", side)
    assert agent.stop() == {}
    commit(write(side, {"calc.py": BAD}))
    assert f"The worktree {side} changed" in agent.stop()["systemMessage"]
    assert Agent(side).blocked_on() == {"check_not_run"}
    with Server("umbrella", "serve", cwd=root) as server:
        assert server.call("verify_work")["verdict"] == "pass"
        assert server.call("verify_work", project=str(side))["verdict"] == "fail"


def test_reading_half_of_the_documents(root, agent):
    ScopeReceipt(root / ".scopereceipt").scan(root / "docs")
    assert not agent.blocked_on()
    with Server("umbrella", "serve", cwd=root) as server:
        server.call("scope_read", path="a.md")
        server.call("scope_report")
        assert agent.blocked_on() == {"unread"}
        assert not Agent(root, "later").begin().blocked_on()
        server.call("scope_next")
    assert not agent.blocked_on()


def test_the_advice_says_how_to_restore_a_policy_that_was_never_committed(root):
    strict = policy(tests=UNITTEST, new="")
    agent = Agent(write(root, {"failure-lens.toml": strict})).begin()
    agent.edit({"failure-lens.toml": policy(tests=UNITTEST)})
    advice = agent.stop()["reason"].split("Next: ")[1].partition("\n")[0]
    (copy,) = private_folder(root).rglob("*failure-lens.toml")
    assert str(copy) in advice
    assert copy.read_text() == strict
