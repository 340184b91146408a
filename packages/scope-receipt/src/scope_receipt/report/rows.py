"""How one document stands."""

from collections.abc import Collection
from typing import NamedTuple

from receipt_core import ranges
from receipt_core.ranges import Range
from scope_receipt.models import FileReport
from scope_receipt.storage.records import WHOLE_FILE, Coverage, FileProgress

NEEDS_EYES = (
    "It has pixels that may hold text: look at them with scope_view, or install Tesseract for OCR."
)
READ_AGAIN = "It needs reading again: the file is the same, but other text is now found in it."
OUTDATED = "An earlier release scanned it, and may have missed some of its text. Scan again."
UNCONFIRMED = (
    "Some of it was sent to Codex, which cuts long output, and counts only once Codex's transcript "
    "shows it. Print each result whole, end the script, and ask again."
)


class Circumstances(NamedTuple):
    """What a row depends on, beyond its document's own record."""

    changed: Collection[str]  # paths
    outdated: Collection[str]  # names of the source's files that older readers scanned
    unconfirmed: Collection[int | None]  # ids
    has_ocr: bool


def file_report(document: FileProgress, circumstances: Circumstances) -> FileReport:
    """Return the report's row for a document. One that has changed has no coverage or waiver."""
    file = document.file
    is_changed = file.path in circumstances.changed
    if is_changed:
        document = document._replace(coverage=Coverage(covered=()))
    coverage = document.coverage
    missing = document.missing_units()
    issues = [file.issue] if file.issue else []
    if not is_changed and file.source_name in circumstances.outdated:
        issues.append(OUTDATED)
    if not is_changed and missing:
        issues += _why_unread(document, circumstances)
    is_complete = not (is_changed or missing or issues)
    is_begun = bool(coverage.covered)
    return FileReport(
        path=file.path,
        kind=file.kind,
        units=file.units,
        visited_units=file.units - ranges.count(missing),
        complete=is_complete,
        changed=is_changed,
        unit_name=file.unit_name,
        missing_ranges=tuple(missing),
        issue="; ".join(issues) or None,
        waived=coverage.waiver is not None and not is_complete,
        channels=tuple(coverage.channels) if is_begun else (),
        kinds=tuple(coverage.kinds) if is_begun else (),
        figures_not_inspected=file.detail.figures,
        sha256=file.sha256,
        estimated_tokens=file.estimated_tokens,
        ocr_ranges=_ocr_ranges(document),
        figure_places=tuple(file.detail.figure_places),
    )


def _why_unread(document: FileProgress, circumstances: Circumstances) -> list[str]:
    """Return what the reader should know about the missing parts of a document."""
    failures = document.coverage.failures
    reasons = []
    if document.coverage.was_reset:
        reasons.append(READ_AGAIN)
    unseen = document.unseen_pictures()
    failed = [unit for unit in unseen if unit in failures]
    if failed:
        reasons.append(f"{document.file.unit_noun} {failed[0]}: {failures[failed[0]]}")
    elif unseen and not circumstances.has_ocr:
        reasons.append(NEEDS_EYES)
    if WHOLE_FILE in failures:
        reasons.append(failures[WHOLE_FILE])
    if document.id in circumstances.unconfirmed:
        reasons.append(UNCONFIRMED)
    return reasons


def _ocr_ranges(document: FileProgress) -> tuple[Range, ...]:
    if not document.coverage.ocr_units:
        return ()
    units = set(document.coverage.ocr_units) - set(document.unseen_pictures())
    return tuple(ranges.merge((unit, unit) for unit in units))
