"""Whether a stored result is about the project as it is now, and if not, why."""

from collections.abc import Sequence
from functools import cache

from failure_lens.models import CheckStatus
from failure_lens.policy.inputs import Inputs
from failure_lens.policy.parsing import Policy
from failure_lens.runs import environment
from failure_lens.runs.checkout import Checkout
from failure_lens.runs.records import CheckRecord
from receipt_core.budget import clip
from receipt_core.freshness import Freshness
from receipt_core.tree import Change, Snapshot
from receipt_core.tree.manifest import EXECUTABLE, LINK

_NAMED = 5  # files, or packages, before the rest are only counted
_UNFINISHED = {
    "running": "it is still running",
    "interrupted": "the run was interrupted",
    "timeout": "the run timed out",
    "capture_error": "the run's output was lost",
}


class FreshnessChecker:
    """Holds one view of the present, so that many results are judged at the cost of one."""

    def __init__(self, checkout: Checkout, policy: Policy, tree: Snapshot | None = None) -> None:
        self.policy = policy
        self.tree = tree or checkout.tree(policy.checks.values())
        self.runs, self.records = checkout.stored()
        self.changes_since = cache(lambda stored: checkout.store.changes(stored, self.tree))
        self._checkout = checkout
        self._environments: dict[str, tuple[list[str], list[str]]] = {}

    def inputs(self, name: str) -> Inputs:
        return Inputs(self.policy.checks[name], self.policy, self.tree.links)

    def history(self, name: str) -> list[CheckRecord]:
        """The latest first."""
        return [record for record in self.records if record.check == name]

    def statuses(self) -> list[CheckStatus]:
        return [self.status(name) for name in self.policy.checks]

    def status(self, name: str) -> CheckStatus:
        history, active = (
            self.history(name),
            next((run for run in self.runs if run.state == "running"), None),
        )
        if active and name in active.checks and not (history and history[0].run_id == active.id):
            return CheckStatus(
                name, "running", "unknown", ("it is waiting for its turn",), active.id
            )
        if not history:
            return CheckStatus(name, "not_run", "unknown", ("it has not been run",))
        latest = history[0]
        outcomes = {
            r.status
            for r in history
            if r.setting == latest.setting and not r.rewritten and not r.problems
        }
        is_flaky = outcomes >= {"passed", "failed"}
        return CheckStatus(
            name, latest.status, *self.judge(latest), latest.run_id, is_flaky, latest.tests
        )

    def judge(self, record: CheckRecord) -> tuple[Freshness, tuple[str, ...]]:
        unknown = [
            *([_UNFINISHED[record.status]] if record.status in _UNFINISHED else []),
            *record.problems,
        ]
        if record.check not in self.policy.checks:
            return "unknown" if unknown else "stale", (
                *unknown,
                f"{self.policy.name} no longer has this check",
            )
        keys = self.policy.checks[record.check].key_digests()
        stale = [
            f"its policy changed: {key}"
            for key, value in keys.items()
            if value != record.policy.get(key, value)
        ]
        if record.rewritten:
            stale.append(f"changed while the check ran: {_listed(record.rewritten)}")
        inputs = self.inputs(record.check)
        unknown += inputs.obscured(self.tree.problems)
        if not any(
            problem.path == "" for problem in self.tree.problems
        ):  # else every file would seem removed
            changes = inputs.changed(self.changes_since(record.tree))
            stale += _few(
                [_describe(change) for change in changes if change.path not in record.rewritten],
                "files",
            )
        changed, unreadable = self._environment(record)
        stale, unknown = stale + _few(changed, "parts of the environment"), unknown + unreadable
        reasons = tuple(
            clip(reason, 400) for reason in (*_few(list(dict.fromkeys(unknown)), "causes"), *stale)
        )
        return "unknown" if unknown else "stale" if stale else "fresh", reasons

    def _environment(self, record: CheckRecord) -> tuple[list[str], list[str]]:
        if record.environment not in self._environments:
            store, root = self._checkout.store, self._checkout.root
            self._environments[record.environment] = environment.differences(
                store.environment(record), root, store.salt()
            )
        return self._environments[record.environment]


def _describe(change: Change) -> str:
    path, before, after = change
    if before and after and before.removesuffix(EXECUTABLE) == after.removesuffix(EXECUTABLE):
        return f"{path} {'was made' if after.endswith(EXECUTABLE) else 'is no longer'} executable"
    if before and after and before.startswith(LINK) and after.startswith(LINK):
        return f"the link {path} was retargeted"
    return f"{path.rstrip('/')} was {change.kind}"


def _few(reasons: list[str], what: str) -> list[str]:
    return (
        reasons
        if len(reasons) <= _NAMED + 1
        else [*reasons[:_NAMED], f"and {len(reasons) - _NAMED:,} more {what}"]
    )


def _listed(paths: Sequence[str]) -> str:
    return ", ".join(_few(list(paths), "files"))
