"""Walking an entry's positions as pieces of text, each of which knows what it would cover."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from receipt_core.budget import json_size, largest_fitting
from receipt_core.ranges import Range
from scope_receipt.reading.contents import Units
from scope_receipt.storage import coverage
from scope_receipt.storage.coverage import PIXELS
from scope_receipt.storage.records import Item, Span

Recognise = Callable[
    [Item, int], str | None
]  # the text in a unit's pixels, or None if it cannot be had now


class Piece(NamedTuple):
    """The typed or the recognised text of one unit, or a stretch of either."""

    unit: int
    text: str
    span: Span

    @property
    def size(self) -> int:
        """In a JSON string."""
        return json_size(self.text) - len('""')

    def cut(self, room: int) -> "Piece | None":
        """The start of a piece that does not fit."""
        count = largest_fitting(
            len(self.text) - 1, lambda count: json_size(self.text[:count]) - 2 <= room
        )
        return (
            Piece(
                self.unit, self.text[:count], self.span._replace(last=self.span.first + count - 1)
            )
            if count
            else None
        )


def pieces(
    item: Item, units: Units, within: Range, longest: int, recognise: Recognise
) -> Iterator[Piece]:
    """A text of `longest` characters is only the start of its unit, so the caller must have less room than that."""
    first, offset = coverage.locate(within[0])
    last, pictures = coverage.locate(within[1])[0], set(item.entry.detail.pictures)

    def piece(unit: int, text: str, span: Span) -> Piece:
        return Piece(
            unit, text[: within[1] - span.first + 1], span._replace(last=min(span.last, within[1]))
        )

    for unit, text in zip(
        range(first, last + 1), units(first, offset * (offset < PIXELS), longest), strict=False
    ):
        start, end = coverage.pixels_of(unit)
        if offset < PIXELS:
            span = Span(
                item.id,
                "text",
                coverage.position(unit, offset),
                start - 1 if unit in pictures else end,
            )
            yield piece(unit, text, span)
        if (
            unit in pictures
            and start <= within[1]
            and (recognised := recognise(item, unit)) is not None
        ):
            skip = max(0, offset - PIXELS)
            yield piece(
                unit, recognised[skip : skip + longest], Span(item.id, "ocr", start + skip, end)
            )
        offset = 0
