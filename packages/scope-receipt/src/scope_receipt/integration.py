"""What the umbrella uses beyond the public API. It returns values, and is cheap to import."""

from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from receipt_core.citations import Citation, Pin, Standing
    from scope_receipt.models import Report
    from scope_receipt.storage.store import CoverageStore

__all__ = ["Activity", "ReadResolver", "Reading"]


class Activity(NamedTuple):
    """How much reading there has been. The counters only grow, even over a fresh scan."""

    reads: int  # calls of read, next and view
    credits: int  # times that coverage was recorded, by a hook too
    source: str


class Reading:
    """The review whose receipts are in the folder `state`, which need not exist."""

    def __init__(self, state: Path) -> None:
        self.state = state

    def is_scanned(self) -> bool:
        """Return whether the folder holds a scan that can be used."""
        return self.activity() is not None

    def has_unusable_scan(self) -> bool:
        """Return whether the folder holds only a scan by ScopeReceipt 0.2.0."""
        return (self.state / "manifest.json").exists() and not self.is_scanned()

    def activity(self) -> Activity | None:
        """Return the counters and the source, or None before the first scan."""
        if not self.state.is_dir():
            return None
        from scope_receipt.errors import NotScanned

        try:
            with self._store.read() as stored:
                counters = stored.activity()
                return Activity(counters.reads, counters.credits, str(stored.review.source))
        except NotScanned:
            return None

    def report(self) -> "Report":
        """Compare coverage with the source as it is now. Raise `NotScanned` if there is no scan."""
        from scope_receipt.report.reporting import report

        return report(self._store)

    def record_shown(self, path: Path, lines: Mapping[int, str]) -> None:
        """Credit the lines, given by number, that another program showed of a file on disk.

        Only lines that match the scanned file count. Without a scan, nothing happens.
        """
        if not self.is_scanned():
            return
        from scope_receipt.reading.external import credit_shown

        credit_shown(self._store, path, lines)

    def command(self, *arguments: object) -> str:
        """Return a scope-receipt command on this state, runnable from the current folder."""
        return self._store.command(*arguments)

    def scan_command(self, source: Path | None = None) -> str:
        """Return the command that scans `source`, by default the last one with its options."""
        from scope_receipt.report.reporting import rescan

        if self.is_scanned():
            with self._store.read() as stored:
                settings = stored.review
            if source in (None, settings.source):
                return rescan(self._store, settings)
        return self.command("scan", source or "SOURCE")

    def restore_command(self, report: "Report") -> str:
        """Return the command that takes in what a report leaves out unread."""
        unread = [file for file in report.files if file.waived and file.missing_ranges]
        if unread and not report.excluded:
            first, last = unread[0].missing_ranges[0]
            return self.command("read", unread[0].path, "--start", first, "--end", last)
        return self.command("scan", report.source)

    @cached_property
    def _store(self) -> "CoverageStore":
        from scope_receipt.storage.store import CoverageStore

        return CoverageStore(self.state)


class ReadResolver:
    """Pins and re-checks `read:PATH[#10-20]` citations.

    `state_of` gives the state folder that a project's citations are written against.
    """

    scheme = "read"

    def __init__(self, state_of: Callable[[Path], Path]) -> None:
        self._state_of = state_of

    def pin(self, citation: "Citation", root: Path) -> "Pin":
        """Bind a citation to its document's digest. Refuse text that was never returned."""
        from scope_receipt.report import resolver

        return resolver.ReadResolver(self._state_of).pin(citation, root)

    def examine(self, pins: "list[Pin]", root: Path) -> "list[Standing]":
        """Say of each pin whether its document is still the same."""
        from scope_receipt.report import resolver

        return resolver.ReadResolver(self._state_of).examine(pins, root)
