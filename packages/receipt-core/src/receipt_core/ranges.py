"""Sets of lines or pages, as `(first, last)` pairs that count from 1 and include both ends."""

from collections.abc import Iterable

Range = tuple[int, int]


def merge(ranges: Iterable[Range]) -> list[Range]:
    """Return the same units as the fewest sorted ranges."""
    merged: list[Range] = []
    for first, last in sorted(ranges):
        if merged and first <= merged[-1][1] + 1:
            earlier_first, earlier_last = merged.pop()
            merged.append((earlier_first, max(earlier_last, last)))
        else:
            merged.append((first, last))
    return merged


def missing(ranges: Iterable[Range], within: Range) -> list[Range]:
    """Return the parts of `within` that the ranges leave out."""
    cursor, end = within
    gaps: list[Range] = []
    for first, last in merge(ranges):
        if first > end:
            break
        if first > cursor:
            gaps.append((cursor, first - 1))
        cursor = max(cursor, last + 1)
    if cursor <= end:
        gaps.append((cursor, end))
    return gaps


def count(ranges: Iterable[Range]) -> int:
    """Count the units that the ranges cover. An overlap counts once."""
    return sum(last - first + 1 for first, last in merge(ranges))


def show(ranges: Iterable[Range]) -> str:
    """Spell ranges for people, as `1-4, 9`."""
    parts = []
    for first, last in ranges:
        parts.append(str(first) if first == last else f"{first}-{last}")
    return ", ".join(parts)
