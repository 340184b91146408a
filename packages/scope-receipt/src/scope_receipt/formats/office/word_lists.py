"""How Word counts its numbered lists, in both of its file formats."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from scope_receipt.formats.numbering import Level, ListCounter

LEVELS = 9


class WordList(NamedTuple):
    """A list that paragraphs can join. Lists of one design go on from each other's numbers."""

    design: Hashable
    levels: Sequence[Level]
    restarts: Mapping[int, int]  # for a level, the number that this list's first item there takes


class WordNumbering:
    """The counts of all lists in one story of a document."""

    def __init__(self) -> None:
        self._counters: dict[Hashable, ListCounter] = defaultdict(ListCounter)
        self._begun: set[tuple[int, int]] = set()

    def next_label(self, list_id: int, word_list: WordList, depth: int) -> str:
        """Count a paragraph of a list, and return its label."""
        depth = min(max(depth, 0), LEVELS - 1)
        restart = None
        if (list_id, depth) not in self._begun:
            self._begun.add((list_id, depth))
            restart = word_list.restarts.get(depth)
        return self._counters[word_list.design].next_label(word_list.levels, depth, restart)
