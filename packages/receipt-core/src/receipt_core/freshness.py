"""Whether a receipt is still about what is there now."""

from collections.abc import Iterable
from typing import Literal

Freshness = Literal["fresh", "unknown", "stale"]

_BEST_TO_WORST: tuple[Freshness, ...] = ("fresh", "unknown", "stale")


def worst(values: Iterable[Freshness]) -> Freshness | None:
    """Return the least reassuring of the values, or None when there are none."""
    return max(values, key=_BEST_TO_WORST.index, default=None)
