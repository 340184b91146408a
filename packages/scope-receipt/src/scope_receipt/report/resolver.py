"""`read:PATH[#10-20]`: text that was emitted, cited from the ledger. Only its digest is kept."""

import os
from collections.abc import Callable
from pathlib import Path

from receipt_core import ranges
from receipt_core.citations import Citation, Pin, Standing
from receipt_core.errors import ReceiptError
from receipt_core.text import plural
from scope_receipt.report import reporting
from scope_receipt.sources.folder import shown
from scope_receipt.storage import coverage
from scope_receipt.storage.records import Item
from scope_receipt.storage.store import CoverageStore


class ReadResolver:
    """`state_of` gives the state folder that a project's citations are written against."""

    scheme = "read"

    def __init__(self, state_of: Callable[[Path], Path]) -> None:
        self._state_of = state_of

    def pin(self, citation: Citation, root: Path) -> Pin:
        store = CoverageStore(self._state_of(root))
        item, is_unchanged = _look(store, citation.target)
        if not item:
            raise ReceiptError(f"{citation}: there is no such file in the scan.")
        entry = item.entry
        first, last = citation.lines or (1, entry.units)
        if not is_unchanged:
            raise ReceiptError(f"{citation}: the file has changed since the scan.")
        if not entry.units or (entry.issue and not citation.lines):
            raise ReceiptError(f"{citation}: {entry.issue or 'the file is empty'}.")
        if last > entry.units:
            raise ReceiptError(
                f"{citation}: the file has only {plural(entry.units, entry.unit_name[:-1])}."
            )
        if missing := coverage.missing_units(item.covered, first, last):
            advice = store.command(
                "read", entry.path, "--start", missing[0][0], "--end", missing[0][1]
            )
            never = f"{entry.unit_name} {ranges.show(missing[:5])} were never emitted"
            raise ReceiptError(f"{citation}: {never}. Read them first: {advice}")
        detail = {"state": Path(os.path.relpath(store.state, root)).as_posix(), "path": entry.path}
        return Pin(str(citation._replace(target=entry.path)), entry.sha256, None, detail)

    def examine(self, pins: list[Pin], root: Path) -> list[Standing]:
        return [
            _standing(pin, CoverageStore((root / pin.detail["state"]).resolve())) for pin in pins
        ]


def _standing(pin: Pin, store: CoverageStore) -> Standing:
    try:
        item, is_unchanged = _look(store, pin.detail["path"])
    except ReceiptError as error:
        return Standing("unknown", str(error))
    if not item:
        return Standing("unknown", "the document is no longer in the scan")
    if is_unchanged and item.entry.sha256 == pin.digest:
        return Standing("fresh", "unchanged")
    return Standing("stale", "the document has changed, or is gone")


def _look(store: CoverageStore, path: str) -> tuple[Item | None, bool]:
    with store.read() as state:
        review, item = state.review, state.find(shown(path))
    return item, bool(
        item
        and reporting.is_unchanged(
            review, item.entry.file, item.file_sha256, item.signature, [item]
        )
    )
