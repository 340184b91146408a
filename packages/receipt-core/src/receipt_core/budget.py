"""Fitting text and JSON into a number of bytes."""

import json
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

Json = dict[str, Any]
T = TypeVar("T")

MAX_RESULT_BYTES = 8000  # under the size at which any supported client cuts a tool result


def encode(text: str) -> bytes:
    """UTF-8. A lone surrogate, as from a file name that is not UTF-8, becomes its JSON escape."""
    return text.encode("utf-8", "backslashreplace")


def to_json(value: object, *, ascii_only: bool = False) -> str:
    """One compact line."""
    return encode(json.dumps(value, ensure_ascii=ascii_only, separators=(",", ":"))).decode()


def json_size(value: object, *, ascii_only: bool = False) -> int:
    return len(to_json(value, ascii_only=ascii_only).encode())


def clip(text: str, max_bytes: int, mark: str = "…") -> str:
    """Cut between characters, so that the text and the mark of the cut fit."""
    if len(text) <= max_bytes and len(encode(text)) <= max_bytes:
        return text
    room = max_bytes - len(encode(mark))
    if room < 0:
        return ""
    return (
        text[: largest_fitting(min(len(text), room), lambda n: len(encode(text[:n])) <= room)]
        + mark
    )


def largest_fitting(limit: int, fits: Callable[[int], bool]) -> int:
    """The largest n up to `limit` that fits, or 0. The search grows from 1, so a huge limit costs nothing."""
    low, high = 0, 1
    while high <= limit and fits(high):
        low, high = high, high * 2
    high = min(high - 1, limit)
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if fits(middle) else (low, middle - 1)
    return low


def page(
    items: Sequence[T], offset: int, max_bytes: int, wrap: Callable[[Sequence[T]], Json]
) -> Json:
    """`wrap` as many items from `offset` as fit, adding `next_offset` when some remain.

    A page always holds one item, so that paging ends. Callers shorten any item that could be too large alone.
    """

    def build(count: int) -> Json:
        end = offset + count
        return wrap(items[offset:end]) | ({"next_offset": end} if end < len(items) else {})

    return build(
        max(
            1,
            largest_fitting(
                len(items) - offset, lambda count: json_size(build(count)) <= max_bytes
            ),
        )
    )
