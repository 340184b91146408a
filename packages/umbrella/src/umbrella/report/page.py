"""One self-contained page for the person who reviews an agent's work."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from evidence_ledger import Entry
from evidence_ledger.integration import entry_details as details
from failure_lens.diagnostics.report import fit
from receipt_core import ranges
from receipt_core.text import printable
from scope_receipt import FileReport
from umbrella.models import LIMITS
from umbrella.project import compose
from umbrella.project.root import Project
from umbrella.report.text import headline
from umbrella.service import Assessment

MOST_DOCUMENTS = 500
MOST_ENTRIES = 300
_HISTORY = 20
_DIAGNOSTIC_BYTES = 30_000
_SEGMENTS = 60  # of a strip; the gaps past them are drawn as one


def as_html(project: Project, assessment: Assessment) -> str:
    templates = Environment(
        loader=PackageLoader(__package__ or "", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if isinstance(value, str) else value,
    )
    verdict, facts = assessment.verdict, assessment.facts
    checks = [
        (
            check.status,
            check.analysis and fit(check.analysis, _DIAGNOSTIC_BYTES),
            check.history[:_HISTORY],
        )
        for check in facts.checks
    ]
    reports = [review.report for review in facts.readings if review.report]
    return templates.get_template("page.html").render(
        verdict=verdict,
        headline=headline(verdict),
        name=Path(verdict.project).name,
        written=datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
        checks=checks,
        reviews=[
            (report, sorted(report.files, key=lambda file: not file.blocks)) for report in reports
        ],
        entries=sorted(compose.ledger(project).project_entries(), key=_importance),
        strip=_strip,
        details=details,
        limits=LIMITS,
        most_documents=MOST_DOCUMENTS,
        most_entries=MOST_ENTRIES,
    )


def _importance(entry: Entry) -> tuple[bool, ...]:
    return not entry.is_root_cause, not entry.is_stale_fact, not entry.is_open, entry.superseded


def _strip(file: FileReport) -> Iterator[tuple[bool, int]]:
    """Stretches in order: whether each was read, and its length."""
    gaps = list(file.missing_ranges)
    if len(gaps) > _SEGMENTS:
        gaps[_SEGMENTS:] = [(gaps[_SEGMENTS][0], gaps[-1][1])]
    stretches = [
        *((span, False) for span in gaps),
        *((span, True) for span in ranges.missing(gaps, (1, file.units))),
    ]
    yield from ((is_read, last - first + 1) for (first, last), is_read in sorted(stretches))
    if not file.units:
        yield file.complete, 1
