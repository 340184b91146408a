"""Walking a document as chunks of text, each of which knows what it would cover."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from receipt_core.budget import json_size, largest_fitting
from receipt_core.ranges import Range
from scope_receipt.reading.contents import Text
from scope_receipt.storage import positions
from scope_receipt.storage.positions import PIXELS
from scope_receipt.storage.records import FileProgress, Span

# Gives the text in a unit's pixels, or None if that cannot be had now.
ReadPixels = Callable[[FileProgress, int], str | None]

WHOLE_UNITS = PIXELS  # as a limit on the length of a chunk


class Chunk(NamedTuple):
    """The typed text of one unit, or what OCR read in it, or a stretch of either."""

    unit: int
    text: str
    span: Span

    @property
    def size(self) -> int:
        """The bytes that the text takes in a JSON string."""
        return _size_in_json(self.text)

    def cut(self, room: int) -> "Chunk | None":
        """Return as much of the start of an oversized chunk as fits, if anything does."""
        count = largest_fitting(
            len(self.text) - 1, lambda count: _size_in_json(self.text[:count]) <= room
        )
        if not count:
            return None
        span = self.span._replace(last=self.span.first + count - 1)
        return Chunk(self.unit, self.text[:count], span)


def chunks(
    document: FileProgress, text: Text, within: Range, limit: int, read_pixels: ReadPixels
) -> Iterator[Chunk]:
    """Yield the chunks between two positions.

    A chunk of `limit` characters may be only the start of its unit, so the caller must have less
    room than that.
    """
    start, end = within
    pictures = set(document.file.detail.pictures)
    offset = positions.offset_of(start)
    units = range(positions.unit_of(start), positions.unit_of(end) + 1)
    typed_texts = text.units(units.start, offset if offset < PIXELS else 0, limit)
    for unit, typed in zip(units, typed_texts, strict=False):
        first_pixel, last_pixel = positions.pixels_of(unit)
        if offset < PIXELS:
            last = first_pixel - 1 if unit in pictures else last_pixel
            span = document.span("text", positions.position(unit, offset), min(last, end))
            yield _fitted(unit, typed, span)
        if unit in pictures and first_pixel <= end:
            recognised = read_pixels(document, unit)
            if recognised is not None:
                skipped = max(0, offset - PIXELS)
                span = document.span("ocr", first_pixel + skipped, min(last_pixel, end))
                yield _fitted(unit, recognised[skipped : skipped + limit], span)
        offset = 0


def _fitted(unit: int, text: str, span: Span) -> Chunk:
    return Chunk(unit, text[: span.last - span.first + 1], span)


def _size_in_json(text: str) -> int:
    return json_size(text) - len('""')
