"""The passage that comes nearest to a quotation which the documents do not have."""

import re
from collections import Counter, deque
from difflib import SequenceMatcher
from heapq import nlargest
from typing import NamedTuple

from scope_receipt.lookup.corpus import Folded
from scope_receipt.lookup.drafts import UNSPACED
from scope_receipt.models import Match

_WORD = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")
_SPARE_WORDS = 3  # that a passage may have beyond the quotation's own
_MIN_SHARED_WORDS = 2
_CANDIDATES = 20  # of each stretch, which are then compared word by word


class Words:
    """The words of a stretch, found once for all quotations."""

    def __init__(self, folded: Folded) -> None:
        self.folded = folded
        self.places = list(_WORD.finditer(folded.text))
        self.texts = [place[0] for place in self.places]


class _Window(NamedTuple):
    shared: int  # different words of the quotation
    first: int
    last: int


class NearestPassage:
    """The best passage so far for one quotation, as stretches are shown to it."""

    def __init__(self, folded_quotation: str) -> None:
        self.match: Match | None = None
        self._words = _WORD.findall(folded_quotation)
        self._likeness = 0.0

    def consider(self, words: Words) -> None:
        """Keep a passage of this stretch if it is nearer than the best so far."""
        best_windows = nlargest(_CANDIDATES, self._windows(words), key=lambda each: each.shared)
        for window in best_windows:
            passage = words.texts[window.first : window.last + 1]
            matcher = SequenceMatcher(None, self._words, passage)
            if matcher.ratio() > self._likeness:
                self._likeness = matcher.ratio()
                shared = matcher.get_matching_blocks()[:-1]  # the last block is an empty marker
                first = words.places[window.first + shared[0].b]
                last = words.places[window.first + shared[-1].b + shared[-1].size - 1]
                self.match = words.folded.match(first.start(), last.end())

    def _windows(self, words: Words) -> list[_Window]:
        """Return, for each word that the quotation has too, the passage that ends with it."""
        wanted = set(self._words)
        width = len(self._words) + _SPARE_WORDS
        windows = []
        inside: deque[int] = deque()
        counts: Counter[str] = Counter()
        for index, word in enumerate(words.texts):
            if word not in wanted:
                continue
            inside.append(index)
            counts[word] += 1
            while index - inside[0] >= width:
                leaving = words.texts[inside.popleft()]
                counts[leaving] -= 1
                if not counts[leaving]:
                    del counts[leaving]
            if len(counts) >= _MIN_SHARED_WORDS:
                windows.append(_Window(len(counts), inside[0], index))
        return windows
