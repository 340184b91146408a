"""Asking the components for the facts of a verdict."""

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from failure_lens.diagnostics.models import Analysis
from failure_lens.models import CheckStatus
from failure_lens.runs.freshness import FreshnessChecker
from receipt_core.tree import Snapshot
from umbrella.gate.baseline import Base
from umbrella.gate.facts import CheckFacts, Facts, ReadingFacts
from umbrella.gate.policy import EffectivePolicy
from umbrella.project import compose
from umbrella.project.config import ScopePin
from umbrella.project.root import Project
from umbrella.testdiff.disabled import DisabledTest, silenced
from umbrella.testdiff.testfiles import find_tests

if TYPE_CHECKING:
    from evidence_ledger import Entry
    from scope_receipt import Report
    from scope_receipt.storage.store import CoverageStore

_MAX_TEST_FILE_BYTES = 5_000_000


class Gatherer:
    """With `only_run`, no other stored run is trusted."""

    def __init__(
        self,
        project: Project,
        base: Base | None,
        rules: EffectivePolicy,
        only_run: str | None = None,
    ) -> None:
        self._project, self._base, self._rules = project, base, rules
        self._store = project.checkout.store
        self.judge = (
            FreshnessChecker(project.checkout, rules.policy, self.tree) if rules.policy else None
        )
        if self.judge and only_run:
            self.judge.records = [
                record for record in self.judge.records if record.run_id == only_run
            ]

    @cached_property
    def tree(self) -> Snapshot:
        return self._project.checkout.tree(
            self._rules.policy.checks.values() if self._rules.policy else ()
        )

    def facts(self) -> Facts:
        """All but the ledger's."""
        checks = (
            [self._check(self.judge, status) for status in self.judge.statuses()]
            if self.judge
            else []
        )
        reviews = reviews_of(self._project, self._rules.config.pins)
        return Facts(self._rules.config, self._rules.weakenings, checks, self._silenced(), reviews)

    def _check(self, judge: FreshnessChecker, status: CheckStatus) -> CheckFacts:
        rerun = self._project.lens("run", status.check, "--execute")
        if status.status in ("passed", "not_run", "running", "interrupted"):
            return CheckFacts(status, None, False, rerun)
        analysis = self._store.analysis(judge.history(status.check)[0])
        return CheckFacts(status, analysis, self._failed_before(judge, status, analysis), rerun)

    def _failed_before(
        self, judge: FreshnessChecker, status: CheckStatus, analysis: Analysis
    ) -> bool:
        if (
            not self._base
            or (status.status, status.freshness) != ("failed", "fresh")
            or not analysis.complete
        ):
            return False
        from failure_lens.diagnostics.compare import failure_keys

        history, completed = (
            judge.history(status.check),
            {run.id for run in judge.runs if run.state == "completed"},
        )
        on_base = self._base_inputs[status.check]
        earlier = (
            self._store.analysis(record)
            for record in history
            if (record.status, record.inputs, record.policy)
            == ("failed", on_base, history[0].policy)
            and record.run_id in completed
            and not (record.rewritten or record.problems)
        )
        keys = failure_keys(analysis)
        return any(before.complete and keys <= failure_keys(before) for before in earlier)

    @cached_property
    def _base_inputs(self) -> dict[str, str]:
        assert self._base
        assert self._rules.policy
        return self._project.checkout.keep_runs_on(self._rules.policy, self._base.files(self.tree))

    def _silenced(self) -> list[tuple[DisabledTest, str]]:
        if not self._base or not (self._rules.policy or self._rules.base_policy):
            return []
        paths, before = self._base.changed_tests(self.tree)
        after = [
            test
            for path in paths
            if path in self.tree.files
            for test in find_tests(path, source(self._project, path))
        ]
        found = silenced(before, after, self._failed_tests)
        commands = {file: self._base.restore(file) for file in {each.test.file for each in found}}
        return [(each, commands[each.test.file]) for each in found]

    def _failed_tests(self) -> Iterator[str]:
        for record in self.judge.records if self.judge else self._store.records():
            if record.status != "passed":
                diagnostics = self._store.analysis(record).diagnostics
                yield from (
                    place.test for item in diagnostics for place in item.places if place.test
                )


def source(project: Project, path: str) -> bytes:
    """Of a test file. One that cannot be read has no tests."""
    file = project.root / path
    try:
        return (
            file.read_bytes()
            if file.is_file() and file.stat().st_size <= _MAX_TEST_FILE_BYTES
            else b""
        )
    except OSError:
        return b""


def reviews_of(project: Project, pins: tuple[ScopePin, ...]) -> list[ReadingFacts]:
    reviews = []
    for pin in pins or (None,):
        state = project.scope_state(pin)
        if pin or os.path.isdir(state):
            reviews += _review(project, pin, state)
    return reviews


def _unwaive(store: "CoverageStore", report: "Report") -> str:
    """A waived file is cleared by reading it after all, and an excluded one by a scan that takes it in."""
    unread = next((file for file in report.files if file.waived and file.missing_ranges), None)
    if unread and not report.excluded:
        first, last = unread.missing_ranges[0]
        return store.command("read", unread.path, "--start", first, "--end", last)
    return store.command("scan", report.source)


def _review(project: Project, pin: ScopePin | None, state: Path) -> list[ReadingFacts]:
    from scope_receipt.errors import NotScanned
    from scope_receipt.report.reporting import report
    from scope_receipt.storage.store import CoverageStore

    store = CoverageStore(state)
    try:
        found = report(store)
    except NotScanned:
        if not pin and not (state / "manifest.json").exists():
            return []
        found = None
    wanted = (
        [(root / pin.source).resolve() for root in (project.root, project.main_root)]
        if pin and pin.source
        else []
    )
    if found and (not wanted or found.source in wanted):
        return [ReadingFacts(str(state), bool(pin), found, _unwaive(store, found))]
    return [
        ReadingFacts(
            str(state), bool(pin), None, store.command("scan", wanted[0] if wanted else "SOURCE")
        )
    ]


def unsettled_entries(project: Project) -> "list[Entry]":
    # The stop hook cannot afford to load the ledger just to learn that there is none.
    named = os.environ.get("EVIDENCE_LEDGER_DB") or "~/.evidence-ledger/ledger.db"
    return compose.ledger(project).unsettled() if os.path.lexists(os.path.expanduser(named)) else []
