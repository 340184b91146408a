"""One copy of a project, with its policy and its stored runs."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from failure_lens.policy.inputs import Inputs, named_paths
from failure_lens.policy.parsing import (
    POLICY_NAMES,
    Check,
    Policy,
    find_root,
    parse_policy,
    read_policy,
)
from failure_lens.runs.lock import RunLock
from failure_lens.runs.records import CheckRecord, RunRecord
from failure_lens.runs.store import RunStore
from receipt_core.commands import command
from receipt_core.digest import digest
from receipt_core.errors import ReceiptError
from receipt_core.tree import Snapshot, snapshot
from receipt_core.tree.manifest import LINK

STATE = ".failure-lens"
LATEST = "latest"
_SHORTEST_PREFIX = 6  # of a run's id


class Checkout:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.state = root / STATE
        self.store = RunStore(self.state)
        self.lock = RunLock(self.state)

    @classmethod
    def around(cls, folder: str | os.PathLike[str]) -> "Checkout":
        """The project whose policy is in this folder or above it, or else the folder itself."""
        if not os.path.isdir(folder):
            raise ReceiptError(f"There is no folder {os.fspath(folder)}.")
        start = Path(folder).resolve()
        return cls(find_root(start) or start)

    def policy_if_any(self) -> Policy | None:
        saved = read_policy(self.root)
        return parse_policy(*saved) if saved else None

    def policy(self) -> Policy:
        if policy := self.policy_if_any():
            return policy
        alike = [
            name
            for name in os.listdir(self.root)
            if name.lower().removesuffix(".txt") in POLICY_NAMES
        ]
        advice = (
            f"Rename {alike[0]}" if alike else f"Write one with `{command('failure-lens', 'init')}`"
        )
        raise ReceiptError(f"There is no {POLICY_NAMES[0]} in {self.root} or above it. {advice}.")

    def tree(self, checks: Iterable[Check] = ()) -> Snapshot:
        """With the ignored files that these checks name."""
        return snapshot(self.root, self.state / "tree.cache", named_paths(checks))

    def stored(self) -> tuple[list[RunRecord], list[CheckRecord]]:
        """Runs and results, the latest first. A run whose process has died reads as interrupted."""
        was_held = self.lock.is_held()
        runs, records = self.store.runs(), self.store.records()
        is_alive = runs and runs[0].state == "running" and (was_held or self.lock.is_held())
        if runs and runs[0].state == "running" and not is_alive:
            runs, records = (
                self.store.runs(),
                self.store.records(),
            )  # it may have ended as we looked
        alive = runs[0].id if is_alive else None
        known = {run.id for run in runs}
        return (
            [
                r._replace(state="interrupted") if r.state == "running" and r.id != alive else r
                for r in runs
            ],
            [
                r._replace(status="interrupted")
                if r.status == "running" and r.run_id != alive
                else r
                for r in records
                if r.run_id in known
            ],
        )

    def keep_runs_on(
        self, policy: Policy, files: Mapping[str, str], label: str | None = None
    ) -> dict[str, str]:
        """Spare the failures on this content from retention. Returns the digest of each check's inputs there."""
        links = {path: value for path, value in files.items() if value.startswith(LINK)}
        digests = {
            name: Inputs(check, policy, links).digest(files)
            for name, check in policy.checks.items()
        }
        label = label or digest(repr(digests))
        with suppress(ReceiptError):  # a store that is read-only drops nothing either
            if not self.store.has_base(label):
                self.store.add_base(label, digests)
        return digests


def find_run(runs: list[RunRecord], wanted: str | None) -> RunRecord | None:
    """By its id, the start of its id, or `latest`."""
    if wanted in (None, LATEST):
        return runs[0] if runs else None
    found = [
        run
        for run in runs
        if wanted and len(wanted) >= _SHORTEST_PREFIX and run.id.startswith(wanted)
    ]
    return found[0] if len(found) == 1 else None


def find_record(
    runs: list[RunRecord], records: list[CheckRecord], run_id: str, check: str
) -> CheckRecord:
    """Here `latest` means the check's own latest run."""
    if run_id == LATEST:
        if found := next((record for record in records if record.check == check), None):
            return found
        ran = ", ".join(sorted({record.check for record in records})) or "none"
        raise ReceiptError(f"The check {check!r} has no stored run. Those that have: {ran}.")
    run = existing_run(runs, run_id)
    ours = {record.check: record for record in reversed(records) if record.run_id == run.id}
    if check not in ours:
        raise ReceiptError(
            f"Run {run.id} has no check {check!r}. It has: {', '.join(ours) or 'none'}."
        )
    return ours[check]


def existing_run(runs: list[RunRecord], wanted: str) -> RunRecord:
    if run := find_run(runs, wanted):
        return run
    raise ReceiptError(
        f"There is no run {wanted!r}. `{command('failure-lens', 'status')}` names the latest ones."
    )
