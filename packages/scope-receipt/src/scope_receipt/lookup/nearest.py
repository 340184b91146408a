"""The passage that comes nearest to a quotation which the documents do not have."""

import re
from collections import defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import islice

from scope_receipt.lookup.corpus import Folded
from scope_receipt.lookup.drafts import UNSPACED
from scope_receipt.models import Match

_WORD = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")
_SPARE_WORDS = 3  # that a passage may have on either side of the quotation's own
_MIN_SHARED_WORDS = 2
_CANDIDATES = 200  # of each stretch


class Words:
    """The words of a stretch, indexed once for all quotations."""

    def __init__(self, folded: Folded) -> None:
        self.folded = folded
        self.places = list(_WORD.finditer(folded.text))
        self.texts = [place[0] for place in self.places]
        self.indexes: dict[str, list[int]] = defaultdict(list)
        for index, text in enumerate(self.texts):
            self.indexes[text].append(index)


class NearestPassage:
    """The best passage so far for one quotation, as stretches are shown to it."""

    def __init__(self, folded_quotation: str) -> None:
        self.match: Match | None = None
        self._words: list[str] = _WORD.findall(folded_quotation)
        self._shared = _MIN_SHARED_WORDS - 1  # how many of them the best passage has, in order

    def consider(self, words: Words) -> None:
        """Keep a passage of this stretch if it is nearer than the best so far."""
        for start in islice(self._likely_starts(words), _CANDIDATES):
            passage = words.texts[start : start + len(self._words) + 2 * _SPARE_WORDS]
            present = set(passage)
            if sum(word in present for word in self._words) <= self._shared:
                continue  # it cannot win, so spare the slow comparison
            matcher = SequenceMatcher(None, self._words, passage)
            blocks = matcher.get_matching_blocks()[:-1]  # the last one is an empty marker
            shared = sum(block.size for block in blocks)
            if shared > self._shared:
                self._shared = shared
                first = words.places[start + blocks[0].b]
                last = words.places[start + blocks[-1].b + blocks[-1].size - 1]
                self.match = words.folded.match(first.start(), last.end())

    def _likely_starts(self, words: Words) -> Iterator[int]:
        """Yield where the quotation would start to have one of its words in place, rarest first."""
        offsets = {word: offset for offset, word in enumerate(self._words) if word in words.indexes}
        for word in sorted(offsets, key=lambda word: len(words.indexes[word])):
            for index in words.indexes[word]:
                yield max(index - offsets[word] - _SPARE_WORDS, 0)
