"""What a scan finds and the store keeps. Callers see `models` instead."""

import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from receipt_core import ranges
from receipt_core.ranges import Range
from scope_receipt.models import Channel, Kind, Skipped
from scope_receipt.storage import coverage

WHOLE_FILE = 0  # in place of a unit


def path_key(path: str) -> str:
    """macOS spells an accent as two characters and people type it as one."""
    return unicodedata.normalize("NFC", path)


class Review(NamedTuple):
    """What was scanned, and how."""

    run_id: str
    scanned_at: str
    source: Path
    is_folder: bool
    excludes: tuple[str, ...]
    patterns: Sequence[
        tuple[str, bool]
    ]  # the globs as regular expressions, each with whether it excludes
    ocr: bool
    cache: bool

    def locate(self, file: str) -> str:
        return f"{self.source}/{file}" if self.is_folder else str(self.source)


class SourceFile(NamedTuple):
    """A file on disk. An archive or a mail is one of these and several entries."""

    name: str  # relative to the source, as the system spells it
    sha256: str  # empty if it could not be read
    signature: (
        str | None
    )  # its status when it had that digest; None if an edit could hide behind it
    reader: str  # names the code that found its entries
    skipped: Sequence[Skipped] = ()  # of its members
    excluded: Sequence[str] = ()


class Detail(NamedTuple):
    """What a small plain file does not have."""

    members: Sequence[str] = ()  # the way in from the file on disk, a name for each level
    marks: Sequence[Sequence[int | str]] = ()  # of a large plain file's blocks
    pictures: Sequence[int] = ()  # units with pixels to read
    blank: Sequence[Range] = ()  # positions with nothing to emit
    figures: int = 0


class Entry(NamedTuple):
    """One line of the inventory."""

    path: str
    file: str
    kind: str
    size: int
    sha256: str
    encoding: str = ""  # of plain text
    edition: str = (
        ""  # the digest of extracted text, or what stands in for a `sha256` that could not be had
    )
    units: int = 0
    unit_name: str = "none"
    issue: str | None = None
    detail: Detail = Detail()

    @property
    def version(self) -> tuple[object, ...]:
        """Coverage and a waiver last as long as this stays the same: the bytes, and the text found in them."""
        return self.sha256, self.encoding, self.edition, self.units, self.issue is None


class Item(NamedTuple):
    """An entry, and how far its review has come."""

    id: int  # never reused, so a late credit cannot land on other content
    entry: Entry
    covered: Sequence[Range]
    failed: Mapping[
        int, str
    ]  # units whose pixels OCR could not read, or `WHOLE_FILE`, with the cause
    waiver: str | None
    channels: Sequence[Channel]
    kinds: Sequence[Kind]
    file_sha256: str  # of the file on disk
    signature: str | None

    def unseen_pictures(self) -> list[int]:
        gaps = ranges.missing(self.covered, coverage.whole(1, self.entry.units))
        return [
            unit
            for unit in self.entry.detail.pictures
            if coverage.overlaps(gaps, coverage.pixels_of(unit))
        ]

    def gaps(self, held: Sequence[Range] = ()) -> list[Range]:
        """What is left for `next`, apart from what other readers hold."""
        return ranges.missing([*self._settled(), *held], coverage.whole(1, self.entry.units))

    @property
    def pending(self) -> coverage.Pending:
        return coverage.pending(self._settled(), 0 if self.waiver else self.entry.units)

    def _settled(self) -> list[Range]:
        return [*self.covered, *map(coverage.pixels_of, self.failed)]


class Span(NamedTuple):
    """Positions of one item that are, or are about to be, emitted."""

    item: int
    kind: Kind
    first: int
    last: int


def joined(spans: Sequence[Span]) -> list[Span]:
    """The same positions in as few spans as their order allows."""
    result: list[Span] = []
    for span in spans:
        if result and result[-1][:2] == span[:2] and result[-1].last + 1 == span.first:
            result[-1] = Span(span.item, span.kind, result[-1].first, span.last)
        else:
            result.append(span)
    return result
