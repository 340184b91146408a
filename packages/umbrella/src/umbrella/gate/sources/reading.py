"""Facts about the documents that were to be read."""

from pathlib import Path

from scope_receipt.integration import Reading
from umbrella.gate.facts import ReadingFacts
from umbrella.project.config import ScopePin
from umbrella.project.root import Project


def gather(project: Project, pins: tuple[ScopePin, ...]) -> list[ReadingFacts]:
    """Report on each pinned set of documents, or else on the project's scan if it has one."""
    if pins:
        return [_of_pinned(project, pin) for pin in pins]
    reading = Reading(project.scope_state(None))
    if reading.is_scanned():
        return [_of_scan(reading, is_pinned=False)]
    if reading.has_unusable_scan():
        return [ReadingFacts(str(reading.state), False, None, reading.scan_command())]
    return []


def _of_pinned(project: Project, pin: ScopePin) -> ReadingFacts:
    reading = Reading(project.scope_state(pin))
    sources = []
    if pin.source:
        sources = [(root / pin.source).resolve() for root in (project.root, project.main_root)]
    activity = reading.activity()
    if activity and (not sources or Path(activity.source) in sources):
        facts = _of_scan(reading, is_pinned=True)
        is_only_a_diff = facts.report is not None and facts.report.diff is not None
        if not (sources and is_only_a_diff):
            return facts
    scan_command = reading.scan_command(sources[0] if sources else None)
    return ReadingFacts(str(reading.state), True, None, scan_command)


def _of_scan(reading: Reading, is_pinned: bool) -> ReadingFacts:
    report = reading.report()
    return ReadingFacts(str(reading.state), is_pinned, report, reading.restore_command(report))
