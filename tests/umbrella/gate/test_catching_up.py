"""What the stop hook's `--run` executes."""

from tests.support import commit, policy, write
from tests.umbrella.conftest import BAD, GOOD, POLICY, TESTS, UNITTEST
from umbrella.project.root import Project
from umbrella.service import accept, assess


def catch_up(root):
    """Return the check that each finding is about, by its kind."""
    verdict = assess(Project(root), catch_up=True).verdict
    return {(finding.kind, finding.check) for finding in verdict.findings}


def test_only_the_checks_that_the_work_touched_are_run(root):
    of_docs = {"code": "", "inputs": ["docs/**"]}
    commit(write(root, {"failure-lens.toml": policy(tests=UNITTEST, docs=of_docs)}))
    write(root, {"calc.py": BAD})
    assert catch_up(root) == {("check_failed", "tests"), ("check_not_run", "docs")}


def test_an_edited_check_runs_only_once_a_person_accepts_it(root):
    marking = {"code": "open('../ran', 'w').close()", "inputs": ["*.py"]}
    write(root, {"failure-lens.toml": policy(tests=UNITTEST, lint=marking), "calc.py": GOOD + "\n"})
    assert catch_up(root) == {("policy_changed", None), ("check_not_run", "lint")}
    assert not (root.parent / "ran").exists()

    accept(Project(root), "policy_changed", "wanted")
    assert catch_up(root) == {("accepted", None)}


def test_the_proof_of_change_is_made_too(root):
    write(root, {"calc.py": BAD, "test_calc.py": TESTS.replace("Equal(double(3), 6", "True(3")})
    assert catch_up(root) == {("tests_weakened", "tests")}


def test_what_does_not_fit_in_the_time_is_left_to_the_agent(root):
    slow = POLICY + '[checks.slow]\nargv = ["{python}", "-c", "import time; time.sleep(60)"]'
    commit(write(root, {"failure-lens.toml": slow, "umbrella.toml": "[gate]\nhook_seconds = 1"}))
    write(root, {"calc.py": GOOD + "\n"})
    kinds_of_slow = {kind for kind, check in catch_up(root) if check == "slow"}
    assert kinds_of_slow in ({"check_stale"}, {"check_not_run"})
