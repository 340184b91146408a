"""Telling whether a check fails only in ways that an earlier run of it did."""

from collections import Counter

from failure_lens.diagnostics.models import Analysis, Place
from failure_lens.diagnostics.stable import stable_name


def fails_as_before(now: Analysis, before: Analysis) -> bool:
    """Tell whether every failure of one run, and all else that it printed, was in an earlier one.

    In doubt the answer is no: if either run stopped early, or printed something that looks like a
    failure and was not parsed.
    """
    if not _is_accounted_for(now) or not _is_accounted_for(before):
        return False
    if not Counter(now.quiet_lines) <= Counter(before.quiet_lines):
        return False
    return failure_keys(now) <= failure_keys(before)


def failure_keys(analysis: Analysis) -> frozenset[str]:
    """Return one key for each single failure, which is the same in another run.

    Repeats of one cause in one test or file are numbered, so that a third where there were two
    shows.
    """
    repeats: Counter[str] = Counter()
    keys = set()
    for diagnostic in analysis.diagnostics:
        unplaced = diagnostic.count - len(diagnostic.places)
        for place in (*diagnostic.places, *[Place()] * unplaced):
            cause = place.variant or diagnostic.id
            key = f"{cause} {stable_name(place.file or '')} {stable_name(place.test or '')}"
            repeats[key] += 1
            keys.add(f"{key} #{repeats[key]}")
    return frozenset(keys)


def _is_accounted_for(analysis: Analysis) -> bool:
    return analysis.complete or bool(analysis.quiet_lines)
