"""The report: stored coverage, held against the source as it is now."""

from receipt_core.errors import ReceiptError
from scope_receipt import formats
from scope_receipt.models import SCOPE, Channel, Dropped, Kind, Report, Waiver
from scope_receipt.report import advice
from scope_receipt.report.drift import Drift, find_drift
from scope_receipt.report.rows import Circumstances, file_report
from scope_receipt.sources import open_source
from scope_receipt.sources.base import Listing
from scope_receipt.storage.records import WHOLE_FILE, FileProgress
from scope_receipt.storage.store import CoverageStore
from scope_receipt.storage.transaction import StoredScan


def build_report(store: CoverageStore) -> Report:
    """Say what has been read, and what is missing, changed or left out."""
    with store.read() as stored:
        scan = stored.scan()
        counters = stored.counters()
        unconfirmed = {sent.span.file_id for sent in stored.claims.unconfirmed()}
    settings = scan.settings
    source = open_source(settings, store.state)
    listing = Listing()
    inventory_error = None
    try:
        listing = source.list()
    except ReceiptError as error:
        inventory_error = str(error)
    drift = find_drift(scan, source, listing.names, store.state)
    circumstances = Circumstances(drift.changed, _outdated(scan), unconfirmed, _has_ocr(scan))

    rows = []
    blocking = []
    waivers = []
    channels: set[Channel] = set()
    kinds: set[Kind] = set()
    for document in scan.documents:
        row = file_report(document, circumstances)
        rows.append(row)
        channels.update(row.channels)
        kinds.update(row.kinds)
        if row.blocks:
            blocking.append(document)
        if row.waived:
            waivers.append(Waiver(row.path, document.coverage.waiver or ""))

    is_scan_stale = bool(inventory_error or drift)
    if is_scan_stale or any(_needs_scan(each, drift, circumstances) for each in blocking):
        next_command: str | None = store.scan_command(settings)
    else:
        next_command = advice.next_step(store, settings, blocking, circumstances.has_ocr)
    return Report(
        run_id=settings.run_id,
        status="INCOMPLETE" if is_scan_stale or blocking else "COMPLETE",
        scope=SCOPE,
        file_count=len(rows),
        covered_files=sum(row.complete for row in rows),
        readable_files=sum(row.kind != "unsupported" for row in rows),
        total_units=sum(row.units for row in rows),
        covered_units=sum(row.visited_units for row in rows),
        figures_not_inspected=sum(row.figures_not_inspected for row in rows),
        channels=tuple(sorted(channels)),
        kinds=tuple(sorted(kinds)),
        first_read_at=counters.first_read_at,
        last_read_at=counters.last_read_at,
        inventory_error=inventory_error,
        files=tuple(rows),
        added_files=tuple(sorted(drift.added)),
        removed_files=tuple(sorted(drift.removed)),
        excluded=listing.all_excluded(scan.source_files),
        waived=tuple(waivers),
        skipped=listing.all_skipped(scan.source_files),
        source=settings.source,
        excludes=settings.excludes,
        next=next_command,
        dropped=tuple(Dropped(file.path, file.reason) for file in scan.dropped),
        estimated_tokens=sum(row.estimated_tokens for row in rows),
        scanned_at=settings.scanned_at,
        diff=settings.diff,
        commits=listing.commits,
        encodings=settings.encodings,
    )


def _outdated(scan: StoredScan) -> set[str]:
    files = scan.source_files
    return {file.name for file in files if file.readers_version != formats.READERS_VERSION}


def _has_ocr(scan: StoredScan) -> bool:
    has_pictures = any(document.file.detail.pictures for document in scan.documents)
    return has_pictures and scan.settings.ocr and formats.ocr_available()


def _needs_scan(document: FileProgress, drift: Drift, circumstances: Circumstances) -> bool:
    """Tell whether reading a document can go on only after a new scan."""
    return (
        WHOLE_FILE in document.coverage.failures
        or document.file.path in drift.repacked
        or document.file.source_name in circumstances.outdated
    )
