"""Running one check in the copy, and proving that it was the copy that ran."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from failure_lens import Analysis, Diagnostic, FailedTest
from failure_lens.execution.scratch import run_in
from failure_lens.execution.toolchain.plan import Plan
from failure_lens.output.report import headline
from failure_lens.runners.outcomes import Outcomes, file_of
from failure_lens.runs.launch import Launch
from failure_lens.runs.results import Result
from failure_lens.runs.sandbox import Scratch
from receipt_core.errors import ReceiptError
from umbrella.proof.models import Inconclusive, NotMade, Permit
from umbrella.proof.scratch.copy import Layout, ScratchCopy, Version

_SPOILED = Version(b"\0 ) this file was spoiled on purpose (\n")


class Trial(NamedTuple):
    """One run of a check on one layout."""

    layout: Layout
    tests: Sequence[str]  # those that were asked for; none stands for all
    result: Result
    witnesses: Sequence[str]
    read: frozenset[str]  # those of the witnesses that it read

    @property
    def passed(self) -> bool:
        return self.result.status == "passed"

    @property
    def analysis(self) -> Analysis:
        return self.result.analysis

    @property
    def outcomes(self) -> Outcomes | None:
        return self.result.outcomes

    @property
    def failed_tests(self) -> tuple[FailedTest, ...]:
        """The tests that ran and failed."""
        return self.analysis.failed_tests

    @property
    def load_errors(self) -> list[Diagnostic]:
        """The errors that kept tests from running at all."""
        if self.passed:
            return []
        return [each for each in self.analysis.diagnostics if each.is_load_error]

    @property
    def executed(self) -> int:
        """How many tests ran, as far as the runner said."""
        return _executed(self.result)

    @property
    def reason(self) -> str:
        """The line that best says why it failed."""
        return headline(self.analysis) or f"exit code {self.result.exit_code}"

    def more_tests_than(self, present: Result) -> int:
        """Count how many more tests it ran than the check's own run, as far as is known."""
        if present.partial:
            return 0
        if not self.result.selected:
            is_counted = present.outcomes or present.tests
            return max(0, self.executed - _executed(present)) if is_counted else 0
        if self.outcomes is None or present.outcomes is None:
            return 0
        files = {file_of(name) for name in self.outcomes.executed}
        now = [name for name in present.outcomes.executed if file_of(name) in files]
        return max(0, self.executed - len(now))


class Bench:
    """Runs one check on layouts of a copy. `present` is its result on the project itself."""

    def __init__(self, copy: ScratchCopy, plan: Plan, present: Result, permit: Permit) -> None:
        self.copy = copy
        self.counts_tests = present.tests is not None
        self._runner = next(iter(present.analysis.runners), None)
        self._whole_seconds = present.duration_seconds
        self._plan = plan
        self._permit = permit

    def run(
        self, layout: Layout, tests: Sequence[str] = (), witnesses: Sequence[str] = ()
    ) -> Trial:
        """Run the check, or if it can only these tests, noting which of `witnesses` it reads."""
        trial = self.run_only(layout, tests, witnesses)
        if not trial.result.selected or trial.failed_tests or trial.load_errors:
            return trial
        # The runner may know them by other names, or a step may fail for having none of them.
        ran = trial.outcomes or Outcomes()
        reached_all = all(ran.of(file_of(test)).all for test in tests)
        if trial.executed and (trial.passed or reached_all):
            return trial
        return self.run_only(layout, (), witnesses)

    def require_copy_ran(self, trial: Trial) -> None:
        """Raise `Inconclusive` unless the run depended on the copy of one of its witnesses.

        Access times show that at no cost. Without them, spoiling the files must change the result.
        """
        if trial.read or not trial.witnesses:
            return
        if not self.sees_reads:
            existing = [path for path in trial.witnesses if (self.copy.root / path).is_file()]
            layout = {**trial.layout, **dict.fromkeys(existing, _SPOILED)}
            spoiled = self.run_only(layout, trial.tests)
            if not spoiled.passed and (trial.passed or spoiled.reason != trial.reason):
                return
        raise Inconclusive(
            "the check did not read the scratch copy's files, so it may have used the original's"
        )

    @cached_property
    def sees_reads(self) -> bool:
        """Whether `Trial.read` can be relied on."""
        return self.copy.records_reads()

    @cached_property
    def _launch(self) -> Launch:
        original = self._plan.launch
        program, *arguments = original.argv
        if program.startswith(".."):  # it may lie outside the project
            program = os.path.normpath(original.cwd / program)
        return original._replace(
            argv=tuple(map(self.copy.aim, (program, *arguments))),
            cwd=self.copy.root / self._plan.check.cwd,
            env=self.copy.variables(original.env),
        )

    def run_only(
        self, layout: Layout, tests: Sequence[str], witnesses: Sequence[str] = ()
    ) -> Trial:
        """Do as `run` does, but accept that none of the tests may be found."""
        seconds = self._permit.seconds_left()
        is_whole = not (tests and self._runner)
        if is_whole and seconds is not None and seconds < self._whole_seconds:
            raise NotMade("that does not fit in the stop hook's time")
        try:
            self.copy.make()
        finally:
            self._permit.require_time()
        self.copy.lay(layout)
        self.copy.forget_reads(witnesses)
        result = run_in(
            self.copy.root,
            self._plan,
            self._launch,
            tests=tests,
            known_runner=self._runner,
            seconds=self._permit.seconds_left(),
            stop=self._permit.stop,
            scratch=Scratch(self.copy.folder, self.copy.originals),
        )
        if self._permit.stop():
            raise ReceiptError("It was interrupted.")
        if result.status == "launch_error":
            cause = f"the check could not start in the scratch copy: {headline(result.analysis)}"
            if not layout:
                raise NotMade(cause)
            self.run_only({}, tests)  # raises if the copy is at fault, and not the layout
            raise Inconclusive(cause)
        if result.status not in ("passed", "failed"):
            ending = "ran out of time" if result.status == "timeout" else "lost its output"
            raise NotMade(f"the check {ending} in the scratch copy")
        read = self.copy.were_read(witnesses) if self.sees_reads else frozenset()
        return Trial(layout, tests, result, witnesses, read)


def _executed(result: Result) -> int:
    if result.outcomes:
        return len(result.outcomes.executed)
    counts = result.analysis.tests
    return counts.passed + counts.failed if counts else 0
