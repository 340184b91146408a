"""Runs, their results, and how those stand now."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from failure_lens.diagnostics.models import Analysis, Counts, Diagnostic
from receipt_core.budget import Json
from receipt_core.freshness import Freshness
from receipt_core.tree import Change

Status = Literal[
    "passed",
    "failed",
    "timeout",
    "launch_error",
    "capture_error",
    "interrupted",
    "running",
    "not_run",
]
State = Literal["running", "completed", "interrupted"]

SCHEMA_VERSION = "1.0"


@dataclass(frozen=True)
class CheckStatus:
    """A check by its own latest run."""

    check: str
    status: Status
    freshness: Freshness
    reasons: tuple[str, ...]  # why it is not fresh
    run_id: str | None = None
    flaky: bool = False  # it has both passed and failed on the same inputs
    tests: Counts | None = None

    @property
    def ok(self) -> bool:
        return self.status == "passed" and self.freshness == "fresh"

    def to_dict(self) -> Json:
        return vars(self) | {
            "reasons": list(self.reasons),
            "tests": self.tests and vars(self.tests),
        }


@dataclass(frozen=True)
class Result:
    """One check in one run."""

    check: str
    status: Status
    freshness: Freshness
    reasons: tuple[str, ...]
    exit_code: int | None
    duration_seconds: float
    argv: tuple[str, ...]
    missing_env: tuple[str, ...]  # the `pass_env` variables that were not set
    analysis: Analysis
    log_truncated: bool
    stored_log_lines: int
    stored_log_characters: int

    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        return self.analysis.diagnostics


@dataclass(frozen=True)
class ChangedFiles:
    added: tuple[str, ...]
    removed: tuple[str, ...]
    modified: tuple[str, ...]

    @classmethod
    def of(cls, changes: Sequence[Change]) -> "ChangedFiles":
        return cls(
            *(
                tuple(c.path for c in changes if c.kind == kind)
                for kind in ("added", "removed", "modified")
            )
        )

    def to_dict(self, most: int = 50) -> Json:
        counts = {kind: len(paths) for kind, paths in vars(self).items()}
        shown = {kind: list(paths[:most]) for kind, paths in vars(self).items()}
        return shown | {"counts": counts, "truncated": max(counts.values()) > most}


@dataclass(frozen=True)
class Comparison:
    """One check in two runs. Causes are matched by their stable ids."""

    check: str
    previous_status: Status
    current_status: Status
    new: tuple[Diagnostic, ...]
    resolved: tuple[Diagnostic, ...]
    unchanged: tuple[Diagnostic, ...]
    complete: bool  # if not, a run was cut short or unparsed, and a cause may be absent only for that reason


@dataclass(frozen=True)
class Run:
    project: str
    run_id: str | None  # None when there was nothing to run
    state: State
    created_at: str
    freshness: Freshness
    results: tuple[Result, ...]
    changed_files: ChangedFiles  # since it began
    comparison: tuple[Comparison, ...] | None = None
    not_started: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()  # passed and fresh already
    executed: bool = False  # by this call, as against read from the store

    @property
    def passed(self) -> bool:
        return self.state == "completed" and all(
            result.status == "passed" for result in self.results
        )


@dataclass(frozen=True)
class Inspection:
    project: str
    checks: tuple[Json, ...]  # each check's name, command and timeout
    statuses: tuple[CheckStatus, ...]
    snapshot_digest: str
    omissions: tuple[str, ...]  # what could not be read
    baseline_run: str | None
    changed_files: ChangedFiles | None


@dataclass(frozen=True)
class Evidence:
    """Lines of a stored log. They keep their numbers in the whole output, and a gap is marked in the text."""

    run_id: str
    check: str
    start_line: int
    text: str
    next_line: int | None
    log_truncated: bool
    stored_log_lines: int
