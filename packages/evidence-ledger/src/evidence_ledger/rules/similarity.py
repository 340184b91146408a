"""Noticing that a hypothesis repeats one that was rejected."""

import re
from collections.abc import Iterable

from evidence_ledger.models import Entry

_CLOSE = 0.7  # the share of their fragments that two texts must have in common
_MAX_MATCHES = 3
_COMPARED_CHARACTERS = 1000
_FIRST_CJK = "\u2e80"
_FILLER = frozenset(
    re.findall(
        r"\w+",
        "a an the is are was were be been being it its this that of to in on at by for with and "
        "has have had maybe perhaps probably possibly might may could i think because again still",
    )
)


def repeated(text: str, rejected: Iterable[Entry]) -> tuple[Entry, ...]:
    """Return the rejected entries that say much the same as the text, the closest first."""
    ours = _fragments(text)
    scores = {}
    close = []
    for entry in rejected:
        theirs = _fragments(entry.claim)
        scores[entry.id] = 2 * len(ours & theirs) / (len(ours) + len(theirs))
        if scores[entry.id] >= _CLOSE:
            close.append(entry)
    close.sort(key=lambda entry: (scores[entry.id], entry.id), reverse=True)
    return tuple(close[:_MAX_MATCHES])


def _fragments(text: str) -> set[str]:
    """Return short runs of the text's letters, in which word order and typos matter little."""
    words = re.findall(r"[^\W_]+", text[:_COMPARED_CHARACTERS].casefold())
    meaningful = [word for word in words if word not in _FILLER]
    fragments = set()
    for word in meaningful or words:
        size = 2 if max(word) >= _FIRST_CJK else 3  # a CJK character says as much as a syllable
        padded = f" {word} "
        for start in range(len(padded) - size + 1):
            fragments.add(padded[start : start + size])
    return fragments or {text}
