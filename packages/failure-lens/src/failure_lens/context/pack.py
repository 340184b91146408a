"""Spending a budget on the best hits."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from failure_lens.context.indexer import content_digest
from failure_lens.context.models import Fragment
from failure_lens.context.rank import Hit
from failure_lens.context.store import Index
from failure_lens.context.words import words
from receipt_core.budget import json_size, largest_fitting

_FIRST_SHARE = 0.5  # of the room, which the best hit may take before the others have had their turn


def pack(
    index: Index, hits: Sequence[Hit], terms: Mapping[str, float], room: int
) -> list[Fragment]:
    """Whole units, but for the first, which is cut if it must be. Together they take at most `room` bytes."""
    for at, best in enumerate(hits):
        whole = _fragment(index, best)
        if first := _fitted(whole, best.line, terms, int(room * _FIRST_SHARE)) or _fitted(
            whole, best.line, terms, room
        ):
            others, left = [], room - _size(first)
            for hit in hits[at + 1 :]:
                if (
                    len(index.unit(hit.unit).text) < left
                    and (size := _size(other := _fragment(index, hit))) <= left
                ):
                    others.append(other)
                    left -= size
            return [_fitted(whole, best.line, terms, _size(first) + left) or first, *others]
    return []


def _fragment(index: Index, hit: Hit) -> Fragment:
    file, unit = index.file(hit.unit), index.unit(hit.unit)
    digest = content_digest(file.version)
    return Fragment(
        file.path,
        unit.symbol,
        unit.start,
        unit.end,
        digest,
        tuple(hit.reasons),
        unit.text,
        unit.end,
        False,
    )


def _size(fragment: Fragment) -> int:
    return json_size(fragment.to_dict(), ascii_only=True) + len(",")


def _fitted(
    whole: Fragment, line: int | None, terms: Mapping[str, float], room: int
) -> Fragment | None:
    """All of it if that fits. Else the lines around `line`, or around the place where the task's words are densest."""
    if _size(whole) <= room:
        return whole
    lines = whole.text.split("\n")
    centre = line - whole.start_line if line else _densest(lines, terms)

    def around(count: int) -> Fragment:
        first = max(0, min(centre - count // 2, len(lines) - count))
        start = whole.start_line + first
        text = "\n".join(lines[first : first + count])
        return replace(
            whole, start_line=start, end_line=start + count - 1, text=text, fragment_truncated=True
        )

    count = largest_fitting(len(lines) - 1, lambda count: _size(around(count)) <= room)
    return around(count) if count else None


def _densest(lines: Sequence[str], terms: Mapping[str, float]) -> int:
    weights = [sum(terms.get(word, 0) for word in set(words(line).split())) for line in lines]
    return weights.index(max(weights))
