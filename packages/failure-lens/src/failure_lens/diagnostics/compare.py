"""Telling whether any failure of one run is absent from another."""

from collections import Counter

from failure_lens.diagnostics.models import Analysis, Place
from failure_lens.diagnostics.stable import stable_message, stable_name
from receipt_core.digest import digest


def failure_keys(analysis: Analysis) -> frozenset[str]:
    """One key for each single failure. If both analyses are complete, `new <= old` means that none is new.

    Repeats of one cause in one test or file are numbered, so that a third where there were two shows.
    """
    seen: Counter[str] = Counter()
    for item in analysis.diagnostics:
        for place in (*item.places, *[Place()] * (item.count - len(item.places))):
            seen[
                f"{place.variant or item.id} {stable_name(place.file or '')} {stable_name(place.test or '')}"
            ] += 1
    if analysis.tail:
        seen[f"tail {digest(stable_message(analysis.tail))[:16]}"] += 1
    return frozenset(
        f"{key} #{number}" for key, count in seen.items() for number in range(1, count + 1)
    )
