"""Replaying the base's tests and settings on the new source, for one check."""

from typing import Any

from failure_lens.integration import fails_as_before
from umbrella.proof import new_tests, old_failures
from umbrella.proof.crossing import Crossing, cross
from umbrella.proof.judging import Judge
from umbrella.proof.layouts import Layouts
from umbrella.proof.models import Inconclusive, Judgement, OldFailure
from umbrella.proof.new_tests import OnBase
from umbrella.proof.old_failures import Failure
from umbrella.proof.porting import helpers_expect_less
from umbrella.proof.scratch.trials import Bench, Trial
from umbrella.proof.tasks import Task

_NOT_FOUND = (126, 127)  # a shell's exit codes for a program that it cannot start
_MAX_OLD_FAILURES = 200


class Replay:
    """The runs that show whether a check's result was earned."""

    def __init__(self, task: Task, bench: Bench, layouts: Layouts) -> None:
        self._bench = bench
        self._layouts = layouts
        self._sides = layouts.sides
        self._present = task.present
        self._is_new = task.is_new
        self._on_base: OnBase | None = None
        self.proof = task.empty_proof()  # what is known so far

    def run_on_base(self) -> None:
        """Learn whether the base has each of the failures that the check has now."""
        if not fails_as_before(self._present, self._present):
            return  # its output is not understood well enough to be compared with any
        trial = self._bench.run(self._layouts.base(), witnesses=self._layouts.source_witnesses())
        if not trial.passed and fails_as_before(self._present, trial.analysis):
            self._bench.require_copy_ran(trial)
            self._note(failed_before=True)

    def replay_tests(self) -> None:
        """Run the base's tests, fixtures and settings on the new source, and judge what fails."""
        witnesses = self._layouts.test_witnesses(has_known_runner=bool(self._present.runners))
        crossing = cross(self._bench, self._layouts, to_base=False, witnesses=witnesses)
        trial = crossing.last
        if trial.load_errors:
            raise Inconclusive(f"the base's tests do not load on the new source: {trial.reason}")
        failures = old_failures.collect(crossing, self._layouts)
        if failures:
            self._judge_tests(crossing, failures)
        elif not trial.passed:
            self._judge_without_tests(trial)
        elif trial.executed or self._had_tests():
            self._bench.require_copy_ran(trial)
            self._count_lost_tests(trial)
        for path in sorted(crossing.ported):
            if helpers_expect_less(self._layouts.changeset, path):
                raise Inconclusive(
                    f"the base's {path} does not fit the new source, and its helpers have changed"
                )
        replayed = trial.read if self._bench.sees_reads else self._sides.tests
        files = (replayed | crossing.ported) & self._sides.tests
        self._note(replayed=True, replayed_files=tuple(sorted(files)))

    def replay_settings(self) -> None:
        """Run the check under the base's settings and scripts, on all of the present files."""
        witnesses = self._layouts.test_witnesses(has_known_runner=False)
        trial = self._bench.run(self._layouts.old_settings(), witnesses=witnesses)
        if trial.passed:
            self._bench.require_copy_ran(trial)
        elif not fails_as_before(trial.analysis, self._present):
            self._judge_whole_check(trial, needs_a_place=True)
        self._note(replayed=True)

    def try_new_tests(self) -> None:
        """Name the new tests that fail without the change. In doubt none is named."""
        if not self._sides.has_source_change or not new_tests.may_have_new_tests(self._layouts):
            return
        on_base = self._on_base or new_tests.run_on_base(self._bench, self._layouts)
        failing_now = {report.name for report in self._present.failed_tests}
        if on_base.failing and not self._bench.copy.is_whole:
            # They may only be missing a file that was too large to copy.
            failing_now.update(report.name for report in self._bench.run({}).failed_tests)
        names = tuple(name for name in on_base.receipt() if name not in failing_now)
        self._note(fails_without_change=names)
        idle = new_tests.idle_regression_tests(self._layouts, on_base)
        if idle:
            self._bench.require_copy_ran(on_base.trial)
            self._note(passes_without_change=idle)

    def _judge_tests(self, crossing: Crossing, failures: list[Failure]) -> None:
        failing_now = {report.name for report in self._present.failed_tests}
        failures = [failure for failure in failures if failure.name not in failing_now]
        failures = failures[:_MAX_OLD_FAILURES]
        if not failures:
            return
        selection = old_failures.selection(failures, self._bench.runner)
        control = self._bench.run({}, selection)
        in_doubt = [failure for failure in failures if old_failures.fails_in(control, failure)]
        failures = [failure for failure in failures if failure not in in_doubt]
        if failures:
            self._record(crossing, failures, selection)
        if in_doubt:
            raise Inconclusive(
                f"{in_doubt[0].name} fails in a scratch copy even with the change as it is: "
                f"{in_doubt[0].message}"
            )

    def _record(self, crossing: Crossing, failures: list[Failure], selection: list[str]) -> None:
        """Run the base as it was, and the new tests on its source, to judge each failure."""
        base = crossing.last
        if self._sides.has_source_change:
            base = self._run_base(selection, failures)
            self._on_base = new_tests.run_on_base(self._bench, self._layouts, selection or None)
        judge = Judge(self._layouts, self._on_base)
        judgements = {
            failure: judge.judge(failure, old_failures.fails_in(base, failure))
            for failure in failures
        }
        # A block must not rest on chance, so its failures are tried again and again.
        blocking = [failure for failure in failures if judgements[failure] == "weakened"]
        flaky = set(blocking) - set(old_failures.without_flaky(self._bench, crossing, blocking))
        found = []
        for failure, judgement in judgements.items():
            if judgement and failure not in flaky:
                found.append(_old_failure(failure, judgement, old_failures.fails_in(base, failure)))
        self._note(old_failures=tuple(found))
        for failure, judgement in judgements.items():
            if judgement is None:
                raise Inconclusive(
                    f"the base's {failure.name} does not fit the new source, and what it expects "
                    f"has changed: {failure.message}"
                )

    def _run_base(self, selection: list[str], failures: list[Failure]) -> Trial:
        base = self._bench.run(self._layouts.base(), selection, self._layouts.source_witnesses())
        if base.load_errors:
            raise Inconclusive(f"the base's tests do not load on the base either: {base.reason}")
        # A test that passes here and failed in the replay shows by itself that the copy ran.
        if any(old_failures.fails_in(base, failure) for failure in failures):
            self._bench.require_copy_ran(base)
        return base

    def _judge_without_tests(self, trial: Trial) -> None:
        """Judge a replay that failed, though it named no test that did."""
        if not self._present.runners:
            self._judge_whole_check(trial, needs_a_place=False)
        elif trial.analysis.tests is None and self._had_tests():
            raise Inconclusive(f"the base's tests did not start: {trial.reason}")
        elif self._sides.settings and trial.executed:
            # The base's tests cannot be expected to cover new source, but its threshold holds.
            settings_only = self._bench.run(self._layouts.old_settings())
            if not settings_only.passed and not settings_only.failed_tests:
                self._judge_whole_check(settings_only, needs_a_place=False)

    def _judge_whole_check(self, trial: Trial, needs_a_place: bool) -> None:
        """Judge a failure that has only an exit code, or a linter's complaints, to go by."""
        if self._bench.run(trial.layout).passed:
            return
        control = self._bench.run({})
        if not control.passed and not fails_as_before(control.analysis, self._present):
            raise Inconclusive(f"the check fails in a scratch copy as it is: {control.reason}")
        places = [place for each in trial.analysis.diagnostics for place in each.places]
        places = [each for each in places if each.file and not self._sides.is_tooling(each.file)]
        base = self._bench.run(self._layouts.base(), witnesses=self._layouts.source_witnesses())
        if not base.passed:
            cannot_start = trial.exit_code in _NOT_FOUND or self._is_new
            if cannot_start or (needs_a_place and not places):
                raise Inconclusive(f"the check does not work on the base either: {trial.reason}")
            self._bench.require_copy_ran(base)
        failure = OldFailure(
            judgement=self._judgement_of_whole_check(base),
            test=None,
            message=trial.reason,
            file=places[0].file if places else None,
            line=places[0].line if places else None,
            failed_on_base=not base.passed,
        )
        self._note(old_failures=(failure,))

    def _judgement_of_whole_check(self, base: Trial) -> Judgement:
        if not base.passed:
            return "weakened"
        if not self._bench.run(self._layouts.old_source()).passed:
            return "changed"
        changes = self._layouts.changeset.changes
        test_side = self._sides.tests | self._sides.settings
        is_deleted = all(changes[path].after is None for path in test_side)
        return "dropped" if is_deleted and not self._sides.settings else "weakened"

    def _count_lost_tests(self, trial: Trial) -> None:
        if set(self._layouts.changeset.test_paths) & self._sides.tests:
            return  # tests may have been merged
        counts = self._present.tests
        if counts or not self._present.runners:
            executed_now = counts.passed + counts.failed if counts else 0
            self._note(tests_lost=max(0, trial.executed - executed_now))

    def _had_tests(self) -> bool:
        """Tell whether the base had any test. Before a project's first, there is none to replay."""
        changes = self._layouts.changeset.changes
        witnesses = self._layouts.test_witnesses(has_known_runner=True)
        return any(path not in changes or changes[path].before for path in witnesses)

    def _note(self, **fields: Any) -> None:
        self.proof = self.proof._replace(**fields)


def _old_failure(failure: Failure, judgement: Judgement, failed_on_base: bool) -> OldFailure:
    test = failure.test
    return OldFailure(
        judgement=judgement,
        test=failure.name,
        message=failure.message,
        file=failure.file,
        line=test.line if test else None,
        declared_name=test.name if test else None,
        failed_on_base=failed_on_base,
    )
