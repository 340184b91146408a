"""What the umbrella uses of failure-lens beyond its public API. It gives values, never a store.

Hooks import this module on every turn, so whatever starts processes or parses logs is imported
by the function that needs it.
"""

from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from failure_lens.diagnostics.models import Analysis
from failure_lens.models import CheckStatus, Status
from failure_lens.policy.differences import KeyChange, PolicyDifference, policy_differences
from failure_lens.policy.parsing import MAX_BYTES as MAX_POLICY_BYTES
from failure_lens.policy.parsing import (
    POLICY_NAMES,
    Check,
    NoChecks,
    Policy,
    find_root,
    parse_policy,
    read_policy,
)
from failure_lens.runs.checkout import Checkout
from failure_lens.runs.freshness import FreshnessChecker
from failure_lens.runs.resolver import RunResolver
from receipt_core.budget import Json
from receipt_core.tree import Change, Snapshot

__all__ = [
    "MAX_POLICY_BYTES",
    "POLICY_NAMES",
    "Check",
    "Checks",
    "KeyChange",
    "NoChecks",
    "PastRun",
    "Policy",
    "PolicyDifference",
    "RunResolver",
    "find_root",
    "fit_analysis",
    "has_no_new_failure",
    "load_policy",
    "parse_policy",
    "policy_differences",
    "propose_policy",
    "read_policy",
    "render_analysis",
    "stop_on_signals",
]


def load_policy(root: Path) -> Policy | None:
    """Read and parse the root's policy. Return None if there is no policy file."""
    return Checkout(root).policy_if_any()


def propose_policy(root: Path) -> str:
    """Return the text of a policy for this project. Nothing is written or run."""
    from failure_lens.policy.scaffold.proposal import propose

    return propose(root)


def render_analysis(analysis: Analysis, max_bytes: int) -> str:
    """Describe a check's failures in at most `max_bytes` of text."""
    from failure_lens.diagnostics.report import fit, render

    return render(fit(analysis, max_bytes, as_text=True))


def fit_analysis(analysis: Analysis, max_bytes: int) -> Json:
    """Describe a check's failures in at most `max_bytes` of JSON."""
    from failure_lens.diagnostics.report import fit

    return fit(analysis, max_bytes)


def has_no_new_failure(now: Analysis, before: Analysis) -> bool:
    """Tell whether all of both outputs is understood, and each failure was there before."""
    from failure_lens.diagnostics.compare import failure_keys

    return now.complete and before.complete and failure_keys(now) <= failure_keys(before)


def stop_on_signals() -> AbstractContextManager[Callable[[], bool]]:
    """Yield a function that turns true on Ctrl-C, SIGTERM or a hang-up, to pass as `stop`."""
    from failure_lens.execution import runner

    return runner.stop_on_signals()


class PastRun(NamedTuple):
    """One check in one stored run."""

    run_id: str
    created_at: str
    status: Status
    duration_seconds: float
    argv: tuple[str, ...]  # redacted
    conditions_digest: str  # equal in two runs with the same inputs, policy and environment


class Checks:
    """A project's checks and their stored runs, as they stand at one moment.

    With `only_run`, no other run counts towards a check's status. The failures of other runs are
    still remembered.
    """

    def __init__(self, root: Path, policy: Policy | None, only_run: str | None = None) -> None:
        self.root = root
        self.policy = policy
        self._checks = policy.checks if policy else {}
        self._checkout = Checkout(root)
        self._only_run = only_run

    @cached_property
    def tree(self) -> Snapshot:
        """The project's files now, with the ignored ones that a check names."""
        return self._checkout.tree(self._checks.values())

    def statuses(self) -> list[CheckStatus]:
        """Judge each check by its own latest run, in the policy's order."""
        return self._freshness.statuses() if self.policy else []

    def history(self, check: str) -> list[PastRun]:
        """List the check's stored runs, the latest first."""
        return [
            PastRun(
                run_id=record.run_id,
                created_at=record.created_at,
                status=record.status,
                duration_seconds=record.duration_seconds,
                argv=tuple(record.argv),
                conditions_digest=record.setting,
            )
            for record in self._freshness.history(check)
        ]

    def analysis(self, check: str) -> Analysis | None:
        """Return what was found in the output of the run that gives the check its status."""
        history = self._freshness.history(check)
        return self._checkout.store.analysis(history[0]) if history else None

    def failed_tests(self) -> set[str]:
        """Name every test that failed in any stored run."""
        store = self._checkout.store
        names: set[str] = set()
        for record in store.records():
            if record.status == "passed":
                continue
            for diagnostic in store.analysis(record).diagnostics:
                names.update(place.test for place in diagnostic.places if place.test)
        return names

    def affected_by(self, changes: Iterable[Change]) -> set[str]:
        """Name the checks that have one of these changes among their inputs."""
        changes = list(changes)
        return {name for name in self._checks if self._freshness.inputs(name).changed(changes)}

    def failed_on(self, check: str, base_files: Mapping[str, str]) -> bool:
        """Tell whether each of the check's present failures is also in a stored run on the base."""
        status = self._freshness.status(check)
        if status.status != "failed" or status.freshness != "fresh":
            return False
        store = self._checkout.store
        history = self._freshness.history(check)
        analysis = store.analysis(history[0])
        base_inputs = self._checkout.keep_runs_on(self._freshness.policy, base_files)[check]
        completed = {run.id for run in self._freshness.runs if run.state == "completed"}
        return any(
            has_no_new_failure(analysis, store.analysis(record))
            for record in history
            if record.status == "failed"
            and record.inputs == base_inputs
            and record.policy == history[0].policy
            and record.run_id in completed
            and not (record.rewritten or record.problems)
        )

    def keep_base(self, files: Mapping[str, str]) -> None:
        """Keep the failures on this content when old runs are dropped: work is compared with it."""
        if self.policy:
            self._checkout.keep_runs_on(self.policy, files)

    @cached_property
    def _freshness(self) -> FreshnessChecker:
        if self.policy is None:
            raise LookupError("A project with no policy has no checks to ask about.")
        checker = FreshnessChecker(self._checkout, self.policy, self.tree)
        if self._only_run:
            checker.records = [each for each in checker.records if each.run_id == self._only_run]
        return checker
