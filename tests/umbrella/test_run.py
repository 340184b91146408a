"""`umbrella run` and `umbrella status`."""

from tests.support import cli, cli_json, policy, write
from tests.umbrella.conftest import BAD, UNITTEST


def ran(root, *words, code=0):
    return [
        result["check"]
        for result in cli_json("umbrella", "run", *words, cwd=root, code=code)["results"]
    ]


def test_run_needs_no_further_flag_and_exits_by_the_result(root):
    assert ran(root) == ["tests", "lint"]
    cli("umbrella", "status", "--strict", cwd=root)
    write(root, {"calc.py": BAD})
    cli("umbrella", "status", "--strict", cwd=root, code=1)
    assert ran(root, "tests", code=1) == ["tests"]


def test_a_check_for_ci_runs_only_when_it_is_named(root):
    checks = policy(tests=UNITTEST, browser="exit(1)")
    write(root, {"failure-lens.toml": checks, "umbrella.toml": "[gate]\nci_only = ['browser']"})
    assert ran(root, "--stale") == ["tests"]
    cli("umbrella", "status", "--strict", cwd=root)
    assert ran(root, "browser", code=1) == ["browser"]
