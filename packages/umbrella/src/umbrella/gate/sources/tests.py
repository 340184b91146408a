"""Facts about the tests that no longer run."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from failure_lens import Counts
from failure_lens.integration import PastFailure, PastRun
from receipt_core.git import git
from umbrella.gate.facts import CheckFacts, VanishedFailure
from umbrella.gate.work import Work
from umbrella.proof.sides import sort_changes
from umbrella.testdiff.disabled import find_disabled
from umbrella.testdiff.models import DisabledTest, Test
from umbrella.testdiff.naming import Named, NameIndex, declared_name
from umbrella.testdiff.paths import is_test_file


def disabled_tests(work: Work, checks: Sequence[CheckFacts]) -> list[DisabledTest]:
    """List the tests that the changed files no longer have, or keep from running."""
    if not work.changeset.test_paths:
        return []
    found = find_disabled(work.changeset, NameIndex[Named](work.failures))
    if not _ran_without_skipping(checks):
        return found
    # The marks are conditional, and took no effect here. A test that had failed has now passed.
    return [
        each._replace(had_failed=False) if each.how == "skipped" else each
        for each in found
        if not each.is_new
    ]


def _ran_without_skipping(checks: Sequence[CheckFacts]) -> bool:
    """Tell whether each check that had a failure now passes with as many tests, skipping none."""
    has_compared = False
    for check in checks:
        failed_run = _latest_failed_run(check)
        if failed_run is None:
            continue
        counts = check.status.tests
        if not check.status.ok or counts is None or counts.skipped:
            return False
        if counts.passed < _executed(failed_run.tests):
            return False
        has_compared = True
    return has_compared


def vanished_failures(
    work: Work, checks: Sequence[CheckFacts], disabled: Sequence[DisabledTest]
) -> list[VanishedFailure]:
    """List the failures that went away with their tests, where the syntax does not show it.

    The sign is that a check now passes with fewer tests than ran when it last failed.
    """
    found: list[VanishedFailure] = []
    for check in checks:
        failed_run = _latest_failed_run(check)
        if failed_run is None or not check.status.ok:
            continue
        fewer = _executed(failed_run.tests) - _executed(check.status.tests) - len(disabled)
        is_counted = check.status.tests is not None
        if (is_counted and fewer <= 0) or not _is_since_base(work, failed_run):
            continue
        of_run = (failed_run.run_id, check.status.check)
        failures = [each for each in work.failures if (each.run_id, each.check) == of_run]
        explained = _matching(failures, [each.test for each in disabled])
        unexplained = [failure for failure in failures if failure not in explained]
        found += _classify(work, check.status.check, unexplained, is_counted)
    return found


def _classify(
    work: Work, check: str, failures: list[PastFailure], is_counted: bool
) -> Iterator[VanishedFailure]:
    tests = work.changeset.tests
    own = _matching(failures, tests.added)
    # A test that was moved or renamed lives on.
    in_changed_files = own | _matching(failures, [test for pair in tests.pairs for test in pair])
    for failure in failures:
        if failure not in in_changed_files and _is_deleted(work, failure):
            yield VanishedFailure(failure, is_own=True)
        elif is_counted and (failure in in_changed_files or _changed_what_runs(work, check)):
            yield VanishedFailure(failure, is_own=failure in own)


def _latest_failed_run(check: CheckFacts) -> PastRun | None:
    """Return the latest whole run of the check in which tests failed."""
    for run in check.history:
        if run.status == "failed" and not run.partial and run.tests and run.tests.failed:
            return run
    return None


def _executed(counts: Counts | None) -> int:
    return counts.passed + counts.failed if counts else 0


def _is_since_base(work: Work, run: PastRun) -> bool:
    """An earlier run may have been of quite other work."""
    if work.base is None or work.base.commit is None:
        return work.base is not None
    committed_at = int(git(work.project.root, "show", "-s", "--format=%ct", work.base.commit))
    return datetime.fromisoformat(run.created_at).timestamp() >= committed_at


def _matching(failures: Sequence[PastFailure], tests: Sequence[Test]) -> set[PastFailure]:
    index = NameIndex(failures)
    return {failure for test in tests for failure in index.matching(test)}


def _is_deleted(work: Work, failure: PastFailure) -> bool:
    """Tell whether the test's file is gone, or no longer has so much as its name."""
    if failure.file is None or not is_test_file(failure.file):
        return False
    source = work.changeset.new(failure.file) or b""
    return declared_name(failure.name).encode() not in source


def _changed_what_runs(work: Work, check: str) -> bool:
    """Tell whether the work changed a check's settings, scripts or test support."""
    assert work.rules.policy
    changeset = work.changeset
    definition = work.rules.policy.checks[check]
    sides = sort_changes(changeset, definition, changeset.changes, runs_tests=True)
    return bool(sides.settings or sides.tests.difference(changeset.test_paths))
