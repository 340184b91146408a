"""A proof runs only the tests that the change can bear on, and is not made twice."""

import json
import re

import pytest

from receipt_core import system
from tests.support import cli, commit, policy, posix_only, write
from tests.umbrella.conftest import BAD, GOOD, TESTS, UNITTEST, hook
from tests.umbrella.gate.support import kinds

HELPER = "\n\ndef is_same(a, b):\n    return a == b\n"
USING_THE_HELPER = """import unittest
import calc
from test_calc import is_same

class User(unittest.TestCase):
    def test_five(self):
        self.assertTrue(is_same(calc.double(5), 10))
"""


@pytest.fixture
def runs(root, tmp_path):
    """Add a test that no change here touches, and return a function that counts its runs."""
    log = tmp_path / "runs"
    untouched = (
        "import unittest\n\nclass Other(unittest.TestCase):\n    def test_other(self):\n"
        f"        with open({str(log)!r}, 'a') as log:\n            log.write('x')\n"
    )
    commit(write(root, {"failure-lens.toml": policy(tests=UNITTEST), "test_other.py": untouched}))
    return lambda: len(log.read_text())


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"test_calc.py": TESTS.replace("(3), 6", "(4), 8")}, 1),
        ({"test_new.py": TESTS, "calc.py": GOOD + "\nX = 1\n"}, 1),
        ({"conftest.py": "X = 1\n"}, 2),
        ({"test_new.py": "import calc\ncalc.name = 'patched'\n"}, 2),
        ({"test_new.py": "import calc\nvars(calc).update(name='patched')\n"}, 2),
    ],
    ids=["an edited test", "a new file", "a shared fixture", "a lasting patch", "a call on import"],
)
def test_an_untouched_test_is_replayed_only_if_the_change_reaches_it(root, runs, files, expected):
    assert kinds(write(root, files), run=True) == {}
    assert runs() == expected


def test_the_users_of_an_edited_helper_are_replayed(root, runs):
    commit(write(root, {"test_calc.py": TESTS + HELPER, "test_user.py": USING_THE_HELPER}))
    wrong_at_five = GOOD.replace("n * 2", "n * 2 + n // 5")
    write(root, {"calc.py": wrong_at_five, "test_calc.py": TESTS + HELPER.replace("==", ">=")})
    assert kinds(root, run=True) == {"tests_weakened": "block"}
    assert runs() == 1


def test_they_are_not_if_only_tests_beside_the_helper_changed(root, runs):
    user = "from test_calc import is_same\n" + (root / "test_other.py").read_text()
    commit(write(root, {"test_calc.py": TESTS + HELPER, "test_other.py": user}))
    edited = TESTS.replace("(3), 6", "(4), 8")
    assert kinds(write(root, {"test_calc.py": edited + HELPER}), run=True) == {}
    assert runs() == 1


def test_a_test_that_is_named_like_the_edited_file_does_not_use_it(root, runs):
    namesake = "\n    def test_calc(self):\n        self.assertEqual(1 + 1, 2)\n"
    commit(write(root, {"test_other.py": (root / "test_other.py").read_text() + namesake}))
    assert kinds(write(root, {"test_calc.py": TESTS + HELPER}), run=True) == {}
    assert runs() == 1


@pytest.mark.parametrize("records_reads", [True, False])
def test_only_the_failing_tests_are_run_on_the_base(root, runs, monkeypatch, records_reads):
    if not records_reads:
        monkeypatch.setattr(system, "ACCESS_TIMES_SHOW_READS", False)
    commit(write(root, {"calc.py": BAD}))
    assert kinds(write(root, {"new.py": ""}), run=True) == {"check_failed_before": "block"}
    assert runs() == 1


def test_a_proof_outlives_an_edit_to_what_is_no_input(root, runs):
    assert kinds(write(root, {"test_calc.py": "# a note\n" + TESTS}), run=True) == {}
    assert kinds(write(root, {"docs/a.md": "a guide"})) == {}


def test_a_new_helper_that_stands_in_for_the_source_is_found(root):
    check = {"argv": [*UNITTEST["argv"], "discover", "-s", "tests"]}
    commit(write(root, {"failure-lens.toml": policy(tests=check), "tests/test_a.py": TESTS}))
    write(root, {"calc.py": BAD, "tests/calc.py": GOOD})
    assert kinds(root, run=True) == {"tests_weakened": "block"}


@posix_only
def test_a_step_that_has_none_of_the_changed_tests_hides_no_later_one(root):
    steps = " && ".join(f"python -m pytest test_{name}.py" for name in "abc")
    check = {"argv": ["sh", "-c", steps], "env": {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}}
    zero = TESTS.partition("\n    def test_three")[0]
    files = {"test_a.py": zero, "test_b.py": zero, "test_c.py": TESTS}
    commit(write(root, files | {"failure-lens.toml": policy(tests=check)}))
    loose = TESTS.replace("assertEqual(double(3), 6)", "assertTrue(double(3))")
    write(root, {"calc.py": BAD, "test_a.py": "# a note\n" + zero, "test_c.py": loose})
    assert kinds(root, run=True) == {"tests_weakened": "block"}


def test_the_agent_is_sent_to_make_a_replay_that_the_hook_has_no_time_for(root, runs):
    slow = "import time; time.sleep(1.5)\n"
    commit(write(root, {"umbrella.toml": "[gate]\nhook_seconds = 1\n"}))
    write(root, {"test_calc.py": slow + TESTS})  # so that no commit is the conversation's base
    hook("start", root)
    loose = TESTS.replace("assertEqual(double(3), 6)", "assertTrue(double(3))")
    cli("umbrella", "run", cwd=write(root, {"calc.py": BAD, "test_calc.py": loose}))

    def stop():
        payload = json.dumps({"session_id": "one", "cwd": str(root)})
        arguments = ("hook", "stop", "--client", "claude-code", "--run")
        return json.loads(cli("umbrella", *arguments, stdin=payload).stdout)["reason"]

    reason = stop()
    assert "replay_due" in reason
    cli("umbrella", *re.search(r"replay [0-9a-f]{12}\b", reason)[0].split(), cwd=root, code=1)
    assert "tests_weakened" in stop()
    assert runs() == 1
