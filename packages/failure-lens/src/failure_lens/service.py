"""The use cases. The command line and the MCP server only translate to and from these."""

import os
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from failure_lens import context
from failure_lens.context import Context
from failure_lens.diagnostics.models import Analysis, Diagnostic
from failure_lens.models import (
    ChangedFiles,
    CheckStatus,
    Comparison,
    Evidence,
    Inspection,
    Result,
    Run,
)
from failure_lens.policy.parsing import POLICY_NAMES, Policy, read_policy
from failure_lens.runs import environment
from failure_lens.runs.checkout import Checkout, existing_run, find_record, find_run
from failure_lens.runs.freshness import FreshnessChecker
from failure_lens.runs.records import CheckRecord, RunRecord
from receipt_core.console import Progress
from receipt_core.errors import ReceiptError
from receipt_core.freshness import worst
from receipt_core.git import in_worktree

MAX_EVIDENCE_LINES = 100


class FailureLens:
    """The project whose policy is in `project` or above it. The policy is read anew by every call."""

    def __init__(self, project: str | os.PathLike[str] = ".") -> None:
        self._checkout = Checkout.around(project)
        self._pinned: Policy | ReceiptError | None = None

    @property
    def root(self) -> Path:
        return self._checkout.root

    def pinned(self) -> "FailureLens":
        """A lens that only ever executes the policy as it is now, so that an edit to the file cannot run a command."""
        lens = FailureLens(self.root)
        try:
            lens._pinned = self._checkout.policy()
        except ReceiptError as error:
            lens._pinned = ReceiptError(
                f"{error} Then restart the server: it executes only the policy it began with."
            )
        return lens

    def in_worktree(self, folder: str | None) -> "FailureLens":
        """The same project in another worktree of its repository. Other folders are refused."""
        lens = FailureLens(in_worktree(self.root, folder))
        lens._pinned = self._pinned
        return lens

    def init(self) -> Path:
        """Write a policy for the user to review. Nothing is run, and nothing overwritten."""
        from failure_lens.policy.scaffold.proposal import propose

        if saved := read_policy(self.root):
            raise ReceiptError(f"{self.root / saved[0]} exists already, and was left as it is.")
        text, path = propose(self.root), self.root / POLICY_NAMES[0]
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
        return path

    def inspect(self) -> Inspection:
        from receipt_core.redact import redact

        judge = self._judge()
        latest = find_run(judge.runs, None)
        checks = tuple(
            {
                "name": check.name,
                "argv": [*map(redact, check.argv)],
                "timeout_seconds": check.timeout_seconds,
            }
            for check in judge.policy.checks.values()
        )
        changed = ChangedFiles.of(judge.changes_since(latest.tree)) if latest else None
        omissions = tuple(map(str, judge.tree.problems))
        statuses = tuple(judge.statuses())
        return Inspection(
            str(self.root),
            checks,
            statuses,
            judge.tree.digest,
            omissions,
            latest and latest.id,
            changed,
        )

    def status(self) -> list[CheckStatus]:
        """Each check by its own latest run."""
        return self._judge().statuses()

    def run(
        self,
        checks: Sequence[str] = (),
        *,
        stale: bool = False,
        stop: Callable[[], bool] = lambda: False,
        on_check: Callable[[str, str], None] = lambda run_id, check: None,
    ) -> Run:
        """Execute checks, unsandboxed: all if none is named, and with `stale` only those that are not passed and fresh.

        `stop` is polled, and ends the run when it turns true. `on_check` hears of each check as it starts.
        """
        from failure_lens.execution.execute import execute

        if isinstance(self._pinned, ReceiptError):
            raise self._pinned
        policy = self._pinned or self._checkout.policy()
        names = [checks] if isinstance(checks, str) else list(checks or policy.checks)
        if len(set(names)) < len(names):
            raise ReceiptError("A check is named twice.")
        wanted = [policy.check(name) for name in names]
        good = {status.check for status in self.status() if status.ok} if stale else set()
        skipped = tuple(name for name in names if name in good)
        if len(skipped) == len(names):
            return Run(
                str(self.root),
                None,
                "completed",
                "",
                "fresh",
                (),
                ChangedFiles.of([]),
                skipped=skipped,
            )
        run_id = execute(
            self._checkout,
            policy,
            [check for check in wanted if check.name not in good],
            stop,
            on_check,
        )
        judge = self._judge()
        return replace(
            self._run(judge, existing_run(judge.runs, run_id)), skipped=skipped, executed=True
        )

    def summary(self, run_id: str | None = None, compare_to: str | None = None) -> Run | None:
        """A stored run, by default the latest, and how it stands now. None if there is no such run."""
        judge = self._judge()
        earlier = (
            self._run(judge, existing_run(judge.runs, compare_to))
            if compare_to is not None
            else None
        )
        if not (stored := find_run(judge.runs, run_id)):
            return None
        run = self._run(judge, stored)
        return replace(run, comparison=_compare(earlier, run)) if earlier else run

    def evidence(
        self, run_id: str, check: str, start_line: int = 1, max_lines: int = 40
    ) -> Evidence:
        """Lines of a check's stored log."""
        if start_line < 1 or not 1 <= max_lines <= MAX_EVIDENCE_LINES:
            raise ReceiptError(
                f"The start line counts from 1, and there can be 1 to {MAX_EVIDENCE_LINES} lines."
            )
        self._checkout.policy()
        record = find_record(*self._checkout.stored(), run_id, check)
        log = self._checkout.store.log(record)
        first = bisect_left(log.numbers, start_line)
        end = min(first + max_lines, len(log.lines))
        lines, expected = [], start_line
        for number, line in zip(log.numbers[first:end], log.lines[first:end], strict=True):
            lines += [f"[lines {expected}-{number - 1} were not kept]"] * (number > expected) + [
                line
            ]
            expected = number + 1
        following = log.numbers[end] if end < len(log.lines) else None
        return Evidence(
            record.run_id,
            check,
            start_line,
            "\n".join(lines),
            following,
            log.truncated,
            len(log.lines),
        )

    def parse(self, log: BinaryIO, exit_code: int, root: Path | None = None) -> Analysis:
        """Explain any log, storing nothing. `root` is the project's path in a log from another machine."""
        from failure_lens.diagnostics.analyze import analyze
        from failure_lens.logs.capture import read_log

        return analyze(read_log(log, root or self.root), exit_code, root=root or self.root)

    def context(
        self,
        task: str | None = None,
        *,
        budget_bytes: int = context.DEFAULT_BUDGET,
        run_id: str | None = None,
        progress: Progress | None = None,
        deadline: float | None = None,
    ) -> Context:
        """The code that a task, a failed run or both are about. Past `deadline`, indexing goes on in a thread."""
        diagnostics: list[Diagnostic] = []
        if run_id is not None:
            runs, records = self._checkout.stored()
            run = existing_run(runs, run_id)
            for record in reversed(records):
                diagnostics += (
                    _causes(self._checkout.store.analysis(record))
                    if record.run_id == run.id
                    else ()
                )
        return context.build(self._checkout, task, budget_bytes, diagnostics, progress, deadline)

    def _judge(self) -> FreshnessChecker:
        return FreshnessChecker(self._checkout, self._checkout.policy())

    def _run(self, judge: FreshnessChecker, run: RunRecord) -> Run:
        results = tuple(
            self._result(judge, record)
            for record in reversed(judge.records)
            if record.run_id == run.id
        )
        values = {result.freshness for result in results}
        is_unknown = run.state != "completed" or "unknown" in values
        return Run(
            project=str(self.root),
            run_id=run.id,
            state=run.state,
            created_at=run.created_at,
            freshness="unknown" if is_unknown else worst(values) or "unknown",
            results=results,
            changed_files=ChangedFiles.of(judge.changes_since(run.tree)),
            not_started=tuple(run.checks[len(results) :]),
        )

    def _result(self, judge: FreshnessChecker, record: CheckRecord) -> Result:
        store = self._checkout.store
        return Result(
            record.check,
            record.status,
            *judge.judge(record),
            exit_code=record.exit_code,
            duration_seconds=record.duration_seconds,
            argv=tuple(record.argv),
            missing_env=environment.lacked(store.environment(record)),
            analysis=store.analysis(record),
            log_truncated=record.log_truncated,
            stored_log_lines=record.stored_log_lines,
            stored_log_characters=record.stored_log_characters,
        )


def _causes(analysis: Analysis) -> list[Diagnostic]:
    """With the raw excerpt as one more, since it may name a file or a function too."""
    return [
        *analysis.diagnostics,
        *([Diagnostic(None, analysis.tail, "", None, 1, ())] if analysis.tail else []),
    ]


def _compare(earlier: Run, later: Run) -> tuple[Comparison, ...]:
    def compare(old: Result, new: Result) -> Comparison:
        was, now = {item.id for item in old.diagnostics}, {item.id for item in new.diagnostics}
        return Comparison(
            new.check,
            old.status,
            new.status,
            new=tuple(item for item in new.diagnostics if item.id not in was),
            resolved=tuple(item for item in old.diagnostics if item.id not in now),
            unchanged=tuple(item for item in new.diagnostics if item.id in was),
            complete=old.analysis.complete and new.analysis.complete,
        )

    before = {result.check: result for result in earlier.results}
    return tuple(
        compare(before[result.check], result) for result in later.results if result.check in before
    )
