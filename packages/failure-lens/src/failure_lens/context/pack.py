"""Spending a budget on the best hits."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from failure_lens.context.index.versions import content_digest
from failure_lens.context.index.view import Index
from failure_lens.context.models import Fragment
from failure_lens.context.ranking.hits import Hit, Ranking
from failure_lens.context.words import words
from receipt_core.budget import json_size, largest_fitting

_FIRST_SHARE = 0.5  # of the room, which the best hit may take before the others have had their turn


def pack(index: Index, ranking: Ranking, room: int) -> list[Fragment]:
    """Fill `room` bytes with whole units. Only the first is cut if it must be."""
    for position, best in enumerate(ranking.hits):
        whole = _fragment(index, best)
        centre = best.line or _densest_line(whole, ranking.terms)
        first = _cut_to_fit(whole, centre, int(room * _FIRST_SHARE))
        if first is None:
            first = _cut_to_fit(whole, centre, room)
        if first is None:
            continue  # even one line of it is too long

        others = _whole_fragments(index, ranking.hits[position + 1 :], room - _size(first))
        room_for_first = room - sum(map(_size, others))
        return [_cut_to_fit(whole, centre, room_for_first) or first, *others]
    return []


def _whole_fragments(index: Index, hits: Sequence[Hit], room: int) -> list[Fragment]:
    fragments = []
    for hit in hits:
        if len(index.unit(hit.unit).text) >= room:
            continue  # this spares measuring it exactly
        fragment = _fragment(index, hit)
        size = _size(fragment)
        if size <= room:
            fragments.append(fragment)
            room -= size
    return fragments


def _fragment(index: Index, hit: Hit) -> Fragment:
    file = index.file(hit.unit)
    unit = index.unit(hit.unit)
    return Fragment(
        path=file.path,
        symbol=unit.symbol,
        start_line=unit.start,
        end_line=unit.end,
        file_digest=content_digest(file.version),
        reasons=tuple(hit.reasons),
        text=unit.text,
        symbol_end_line=unit.end,
        fragment_truncated=False,
    )


def _size(fragment: Fragment) -> int:
    return json_size(fragment.to_dict(), ascii_only=True) + len(",")


def _cut_to_fit(whole: Fragment, centre: int, room: int) -> Fragment | None:
    """Return as many lines around the line `centre` as fit, or None if not even one does."""
    if _size(whole) <= room:
        return whole
    lines = whole.text.split("\n")

    def around_centre(count: int) -> Fragment:
        offset = centre - whole.start_line - count // 2
        offset = max(0, min(offset, len(lines) - count))
        return replace(
            whole,
            start_line=whole.start_line + offset,
            end_line=whole.start_line + offset + count - 1,
            text="\n".join(lines[offset : offset + count]),
            fragment_truncated=True,
        )

    count = largest_fitting(len(lines) - 1, lambda count: _size(around_centre(count)) <= room)
    return around_centre(count) if count else None


def _densest_line(fragment: Fragment, terms: Mapping[str, float]) -> int:
    """Return the number of the line that holds most of the task's words."""
    weights = []
    for line in fragment.text.split("\n"):
        weights.append(sum(terms.get(word, 0) for word in set(words(line).split())))
    return fragment.start_line + weights.index(max(weights))
