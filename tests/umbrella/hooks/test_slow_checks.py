"""Of a check that is too slow for the stop hook, it runs the tests that reach the change."""

import json

import pytest

from failure_lens.runs.sandbox import sandbox_problem
from tests.lens.reach.projects import CALC_PY, PYTHON
from tests.lens.runs.projects import UNITTEST, open_store
from tests.support import policy, repository
from tests.umbrella.gate.support import kinds
from tests.umbrella.hooks.agent import Agent

SWAPPED = {"calc.py": CALC_PY.replace("a + b", "b + a")}
SLOW = """import time, unittest
class Slow(unittest.TestCase):
    def test_slow(self): time.sleep(0.5)
"""


def agent_on_slow_check(root, client="claude-code"):
    files = {"failure-lens.toml": policy(tests={"argv": UNITTEST, "timeout_seconds": 600})}
    agent = Agent(
        repository(root, PYTHON | files | {"test_slow.py": SLOW}), client=client, flags=["--run"]
    )
    agent.run_checks()
    with open_store(root) as store:  # as if every test had taken that much longer
        store.execute("UPDATE results SET record = json_set(record, '$.duration_seconds', 300.0)")
    return agent.begin()


@pytest.fixture
def agent(tmp_path):
    return agent_on_slow_check(tmp_path)


def test_their_pass_lets_go_and_the_user_hears_what_was_not_run(agent):
    agent.edit(SWAPPED)
    answer = agent.stop()
    assert "decision" not in answer
    assert "the 1 test that can be affected passed" in answer["systemMessage"]
    assert "Not run on this code: 2 tests." in answer["systemMessage"]
    assert kinds(agent.folder) == {"check_stale": "block"}

    agent.prompt()
    agent.edit({"calc.py": "# Why.\n" + CALC_PY})
    assert "Not run on this code: 3 tests." in agent.stop()["systemMessage"]


def test_their_failure_blocks_until_it_is_mended(agent):
    agent.edit({"calc.py": CALC_PY.replace("a + b", "a - b")})
    assert agent.blocked_on() == {"check_failed"}
    agent.edit(SWAPPED)
    assert agent.blocked_on() == set()
    assert kinds(agent.folder) == {"check_stale": "block"}


def test_a_bent_test_is_still_replayed(agent):
    bent = PYTHON["test_add.py"].replace("== 3", "is not None")
    agent.edit({"calc.py": CALC_PY.replace("a + b", "a - b"), "test_add.py": bent})
    assert agent.blocked_on() == {"tests_weakened"}


def test_it_blocks_if_every_test_is_affected_or_there_is_no_map(agent):
    agent.edit({"calc.py": CALC_PY.replace("100", "101")})
    assert "It takes longer than the 120 s that this hook has." in agent.stop()["reason"]
    agent.edit(SWAPPED)
    (agent.folder / ".failure-lens/reach.sqlite3").unlink()
    assert agent.blocked_on() == {"check_stale"}


@pytest.mark.skipif(bool(sandbox_problem()), reason="for Codex, the hook needs bubblewrap")
def test_where_the_client_may_not_show_that_the_agent_is_asked_once_to_say_it(tmp_path):
    agent = agent_on_slow_check(tmp_path, client="codex")
    agent.edit(SWAPPED)
    answer = agent.stop()
    assert answer["decision"] == "block"
    assert "Not run on this code: 2 tests." in answer["reason"]
    assert "block" not in json.dumps(agent.stop())
