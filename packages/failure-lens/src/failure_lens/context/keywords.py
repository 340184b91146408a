"""How well the words of a task match each unit and file. Every score is from 0 to 1, and the best has 1."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

from failure_lens.context.store import Index, file_of
from failure_lens.context.words import tokens

_CONSIDERED = 400  # words of a long task whose rarity is looked up
_SEARCHED = 50  # and of those, the most telling

Scores = dict[int, float]


class Matches(NamedTuple):
    bodies: Scores  # by unit
    names: Scores  # by unit
    files: Scores  # by file, for its text as a whole
    paths: Scores  # by file


def search(index: Index, terms: Mapping[str, float]) -> Matches:
    matches = Matches(*(defaultdict(float) for _ in Matches._fields))
    files = sum(file.units > 0 for file in index.files.values())
    for word in _most_telling(index, terms):
        weight = terms[word]
        found = index.search("bodies", word)
        for scores, rows in (
            (matches.bodies, found),
            (matches.names, index.search("names", word)),
            (matches.paths, index.search("paths", word)),
        ):
            for key, score in rows:
                scores[key] += weight * score
        # BM25 again, with a file for the document and its units for the words. That saves indexing all text twice.
        counts = Counter(file_of(unit) for unit, _ in found)
        weight *= _rarity(len(counts), files)
        for file, count in counts.items():
            length = index.files[file].units * files / index.size
            matches.files[file] += weight * count / (count + 1.2 * (0.25 + 0.75 * length))
    return Matches(*map(_scaled, matches))


def quotations(task: str, texts: Mapping[int, str]) -> Scores:
    """Pairs of words that a text shares with the task, as when it holds a quoted message or line of code."""
    asked = set(pairwise(tokens(task)))
    shared = {unit: asked.intersection(pairwise(tokens(text))) for unit, text in texts.items()}
    holders = Counter(pair for pairs in shared.values() for pair in pairs)
    totals = {
        unit: math.fsum(1 / holders[pair] for pair in pairs) for unit, pairs in shared.items()
    }
    return {unit: total / (total + 2) for unit, total in totals.items()}


def _most_telling(index: Index, terms: Mapping[str, float]) -> list[str]:
    if len(terms) <= _SEARCHED:
        return list(terms)
    counts = {
        word: index.frequency(word)
        for word in heapq.nlargest(_CONSIDERED, terms, key=terms.__getitem__)
    }
    worth = {
        word: terms[word] * _rarity(count, index.size) if count else 0
        for word, count in counts.items()
    }
    return heapq.nlargest(_SEARCHED, worth, key=worth.__getitem__)


def _rarity(count: int, total: int) -> float:
    return math.log((total + 1) / (count + 0.5))


def _scaled(scores: Scores) -> Scores:
    best = max(scores.values(), default=0) or 1
    return {key: score / best for key, score in scores.items()}
