"""Runs as they are stored."""

from typing import NamedTuple

from failure_lens.diagnostics.models import Counts
from failure_lens.models import State, Status


class RunRecord(NamedTuple):
    id: str
    state: State
    created_at: str
    checks: list[str]  # as planned
    tree: str  # when it began


class CheckRecord(NamedTuple):
    """One check in one run: what it ran on, and how it ended."""

    run_id: str
    check: str
    created_at: str
    argv: list[str]
    policy: dict[str, str]  # a digest for each key

    tree: str  # when it began
    inputs: str  # the digest of its part of that tree
    environment: str  # the key of the record
    setting: str  # the same in two runs with the same inputs, policy and environment
    problems: list[str]  # inputs that could not be read
    status: Status = "running"
    exit_code: int | None = None
    duration_seconds: float = 0.0
    rewritten: tuple[str, ...] = ()  # inputs that changed while it ran
    tests: Counts | None = None
    log_truncated: bool = False
    stored_log_lines: int = 0
    stored_log_characters: int = 0
