"""Coverage as ranges of positions, so that whole units, pieces of a unit and pixels share one arithmetic.

A position is a unit (line or page) in its high bits and a character of that unit in its low 32. The lower half of a
unit's positions belongs to its text and the upper half to its pixels. Whatever reaches the end of the text covers the
rest of that half, and of the whole unit if it has no picture. A unit is read when none of its positions is missing.
"""

from collections.abc import Iterable
from enum import IntEnum

from receipt_core import ranges
from receipt_core.ranges import Range

_BITS = 32
PIXELS = 1 << (_BITS - 1)  # the offset at which a unit's pixels begin


class Pending(IntEnum):
    """What `next` can still give of a file."""

    NOTHING = 0
    PIXELS = 1
    TEXT = 2


def position(unit: int, offset: int = 0) -> int:
    return (unit << _BITS) + offset


def locate(place: int) -> tuple[int, int]:
    """The unit and offset of a position."""
    return divmod(place, 1 << _BITS)


def whole(first: int, last: int) -> Range:
    return position(first), position(last + 1) - 1


def text_of(unit: int) -> Range:
    return position(unit), position(unit, PIXELS) - 1


def pixels_of(unit: int) -> Range:
    return position(unit, PIXELS), position(unit + 1) - 1


def units_of(spans: Iterable[Range]) -> list[Range]:
    """The units that the spans touch."""
    return ranges.merge((first >> _BITS, last >> _BITS) for first, last in spans)


def missing_units(covered: Iterable[Range], first: int, last: int) -> list[Range]:
    return units_of(ranges.missing(covered, whole(first, last)))


def overlaps(covered: Iterable[Range], span: Range) -> bool:
    return any(first <= span[1] and span[0] <= last for first, last in covered)


def pending(settled: Iterable[Range], units: int) -> Pending:
    gaps = ranges.missing(settled, whole(1, units))
    if any(first < pixels_of(last >> _BITS)[0] for first, last in gaps):
        return Pending.TEXT
    return Pending.PIXELS if gaps else Pending.NOTHING


def to_cursor(place: int, units: int) -> int:
    """A position as a number small enough for any JSON reader. At the start of a unit, it is that unit's number."""
    unit, offset = locate(place)
    in_pixels, character = divmod(offset, PIXELS)
    return (character * 2 + in_pixels) * (units + 1) + unit


def from_cursor(cursor: int, units: int) -> int:
    rest, unit = divmod(cursor, units + 1)
    character, in_pixels = divmod(rest, 2)
    return position(unit, in_pixels * PIXELS + min(character, PIXELS - 1))
