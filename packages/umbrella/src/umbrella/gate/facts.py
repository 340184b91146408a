"""What the gate is given. Gathering these is the only step that touches the disk."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from failure_lens.diagnostics.models import Analysis
from failure_lens.models import CheckStatus
from umbrella.project.config import Config

if TYPE_CHECKING:
    from evidence_ledger import Entry
    from scope_receipt import Report
    from umbrella.testdiff.disabled import DisabledTest


class CheckFacts(NamedTuple):
    status: CheckStatus
    analysis: Analysis | None  # if it did not pass
    failed_before: bool  # every failure is also in a completed run on the base
    rerun: str  # the command


class PolicyChange(NamedTuple):
    file: str
    message: str
    restore: str  # the command


class ReadingFacts(NamedTuple):
    state: str
    is_pinned: bool
    report: "Report | None"  # None if the pinned source is not what was scanned
    widen: str  # the command that takes in what is left out, or scans the right source


class Facts(NamedTuple):
    config: Config
    weakenings: Sequence[PolicyChange] = ()
    checks: Sequence[CheckFacts] = ()
    silenced: Sequence[tuple["DisabledTest", str]] = ()  # each with the command that restores it
    reviews: Sequence[ReadingFacts] = ()
    entries: Sequence["Entry"] = ()  # the ledger's unsettled ones
