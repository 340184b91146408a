"""The report: stored coverage, held against the source as it is now."""

import os
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from receipt_core import ranges
from receipt_core.digest import digest_file
from receipt_core.errors import ReceiptError
from scope_receipt import disk
from scope_receipt.models import SCOPE, FileReport, Report, Waiver
from scope_receipt.sources.folder import Listing, list_source, shown
from scope_receipt.storage import coverage
from scope_receipt.storage.records import WHOLE_FILE, Item, Review, SourceFile
from scope_receipt.storage.store import CoverageStore

_NEEDS_EYES = (
    "It has pixels that may hold text: look at them with scope_view, or install Tesseract for OCR."
)


class Drift(NamedTuple):
    """How the source differs from the scan, by path."""

    changed: set[str]
    added: set[str]
    removed: set[str]


def report(store: CoverageStore) -> Report:
    with store.read() as state:
        review, items, files, times = state.review, state.items(), state.files(), state.read_times()
    try:
        listing, error = list_source(review, store.state), None
    except ReceiptError as failure:
        listing, error = Listing([], [], []), str(failure)
    moved = drift(store, review, files, items, set(listing.files))
    has_ocr = any(item.entry.detail.pictures for item in items) and _has_ocr(review)
    rows = tuple(_row(item, item.entry.path in moved.changed, has_ocr) for item in items)
    needs_scan = bool(error or any(moved))
    is_complete = not needs_scan and not any(row.blocks for row in rows)
    needs_scan |= any(
        row.blocks and WHOLE_FILE in item.failed for row, item in zip(rows, items, strict=True)
    )
    excluded, skipped = listing.left_out(files)
    waived = (
        Waiver(row.path, item.waiver or "")
        for row, item in zip(rows, items, strict=True)
        if row.waived
    )
    return Report(
        run_id=review.run_id,
        status="COMPLETE" if is_complete else "INCOMPLETE",
        scope=SCOPE,
        file_count=len(rows),
        covered_files=sum(row.complete for row in rows),
        readable_files=sum(row.kind != "unsupported" for row in rows),
        total_units=sum(row.units for row in rows),
        covered_units=sum(row.visited_units for row in rows),
        figures_not_inspected=sum(row.figures_not_inspected for row in rows),
        channels=tuple(sorted({channel for row in rows for channel in row.channels})),
        kinds=tuple(sorted({kind for row in rows for kind in row.kinds})),
        first_read_at=times[0],
        last_read_at=times[1],
        inventory_error=error,
        files=rows,
        added_files=tuple(sorted(moved.added)),
        removed_files=tuple(sorted(moved.removed)),
        excluded=excluded,
        waived=tuple(waived),
        skipped=skipped,
        source=review.source,
        excludes=review.excludes,
        next=rescan(store, review) if needs_scan else _advice(store, rows, items, has_ocr),
    )


def rescan(store: CoverageStore, review: Review) -> str:
    options = [word for glob in review.excludes for word in ("--exclude", glob)]
    return store.command(
        "scan",
        review.source,
        *options,
        *["--no-ocr"] * (not review.ocr),
        *["--no-cache"] * (not review.cache),
    )


def drift(
    store: CoverageStore,
    review: Review,
    files: Iterable[SourceFile],
    items: Iterable[Item],
    present: set[str],
) -> Drift:
    inside: dict[str, list[Item]] = defaultdict(list)
    for item in items:
        inside[item.entry.file].append(item)
    found, scanned = Drift(set(), set(), set()), set()
    for file in files:
        scanned.add(file.name)
        entries = {item.entry.path: item.entry for item in inside[file.name]}
        if file.name not in present:
            found.removed.update(entries)
        elif is_unchanged(review, file.name, file.sha256, file.signature, inside[file.name]):
            continue
        elif not entries or any(entry.detail.members for entry in entries.values()):
            from scope_receipt.scanning.inventory import Surveyor
            from scope_receipt.storage.cache import Cache

            now = {
                entry.path: entry
                for entry in Surveyor(review, Cache(store.state, False), "").survey(file.name)[1]
            }
            found.added.update(now.keys() - entries.keys())
            found.removed.update(entries.keys() - now.keys())
            entries = {
                path: old
                for path, old in entries.items()
                if path not in now or now[path].version != old.version
            }
        found.changed.update(entries)
    found.added.update(map(shown, present - scanned))
    return found


def is_unchanged(
    review: Review, name: str, sha256: str, signature: str | None, items: list[Item]
) -> bool:
    location = review.locate(name)
    if not sha256:  # it could not be opened, so its status is all that is known
        return all(item.entry.edition == disk.stamp(location) for item in items)
    try:
        return disk.is_as_signed(location, signature) or (
            os.path.isfile(location) and digest_file(location) == sha256
        )
    except OSError:
        return False


def _has_ocr(review: Review) -> bool:
    from scope_receipt.formats import ocr

    return review.ocr and ocr.available()


def _row(item: Item, changed: bool, has_ocr: bool) -> FileReport:
    entry = item.entry
    missing = (
        coverage.missing_units(() if changed else item.covered, 1, entry.units)
        if entry.units
        else []
    )
    unseen = [] if changed else item.unseen_pictures()
    failures = (
        f"{entry.unit_name[:-1]} {unit}: {item.failed[unit]}"
        for unit in unseen
        if unit in item.failed
    )
    pixels = next(failures, None if has_ocr or not unseen else _NEEDS_EYES)
    is_begun = not changed and bool(item.covered)
    return FileReport(
        path=entry.path,
        kind=entry.kind,
        units=entry.units,
        visited_units=entry.units - ranges.count(missing),
        complete=not (changed or missing or entry.issue),
        changed=changed,
        unit_name=entry.unit_name,
        missing_ranges=tuple(missing),
        issue="; ".join(
            filter(None, [entry.issue, pixels, item.failed.get(WHOLE_FILE) if missing else None])
        )
        or None,
        waived=item.waiver is not None and not changed and bool(missing or entry.issue),
        channels=tuple(item.channels) if is_begun else (),
        kinds=tuple(item.kinds) if is_begun else (),
        figures_not_inspected=entry.detail.figures,
    )


def _advice(
    store: CoverageStore, rows: Iterable[FileReport], items: Iterable[Item], has_ocr: bool
) -> str | None:
    least = coverage.Pending.PIXELS if has_ocr else coverage.Pending.TEXT
    blocking = [item for row, item in zip(rows, items, strict=True) if row.blocks]
    if any(item.pending >= least for item in blocking):
        return store.command("next")
    return store.command("waive", blocking[0].entry.path, "--reason", "WHY") if blocking else None
