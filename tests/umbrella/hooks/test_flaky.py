"""The stop hook does not send the agent back for a test that fails by chance."""

import re

import pytest

from tests.support import commit, policy, posix_only, write
from tests.umbrella.conftest import BAD, GOOD, UNITTEST
from tests.umbrella.hooks.agent import Agent
from umbrella import verify

UNSTEADY = """import pathlib
import unittest


class Unsteady(unittest.TestCase):
    is_alone = True

    def test_before(self):
        Unsteady.is_alone = False

    def test_chance(self):
        log = pathlib.Path("../runs")
        runs = len(log.read_text()) + 1 if log.exists() else 1
        log.write_text("x" * runs)
        self.assertFalse({fails})
"""


def after_an_edit(root, fails, flags=("--run",), source=GOOD + "# tidy\n"):
    files = {"failure-lens.toml": policy(tests=UNITTEST)}
    commit(write(root, files | {"test_unsteady.py": UNSTEADY.format(fails=fails)}))
    agent = Agent(root, flags=flags).begin()
    agent.edit({"calc.py": source})
    return agent


@pytest.mark.parametrize(
    ("fails", "has_whole_pass"), [("runs == 1", True), ("runs <= 2", True), ("runs % 2", False)]
)
def test_a_flaky_test_is_tried_again_and_the_user_is_told(root, fails, has_whole_pass):
    agent = after_an_edit(root, fails)
    answer = agent.stop()
    assert "decision" not in answer
    assert re.search(r"Flaky: \S*test_chance", answer["systemMessage"])
    assert verify(root).passed == has_whole_pass


def test_a_test_that_passes_only_alone_is_no_chance(root):
    agent = after_an_edit(root, "not self.is_alone and 'tidy' in open('calc.py').read()")
    assert "passes when run alone" in agent.stop()["reason"]


def test_a_flaky_test_does_not_excuse_a_real_failure_and_is_tried_again_only_once(root):
    agent = after_an_edit(root, "runs == 1", source=BAD)
    assert agent.blocked_on() == {"check_failed"}
    runs = (root.parent / "runs").read_text()
    assert agent.blocked_on() == {"check_failed"}
    assert (root.parent / "runs").read_text() == runs


def test_a_test_that_the_agent_wrote_is_not_tried_again_by_the_hook(root, trusted_agent):
    trusted_agent.edit({"test_unsteady.py": UNSTEADY.format(fails="runs <= 2")})
    assert trusted_agent.blocked_on() == {"check_failed"}


@posix_only
def test_a_failure_and_then_a_pass_in_the_shell_is_flaky(root):
    agent = after_an_edit(root, "runs <= 2", flags=())
    agent.run_checks()
    agent.shell("python -B -m unittest")
    assert "check_flaky" in agent.stop()["systemMessage"]
