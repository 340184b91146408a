"""Ranking units for a query.

A score is a sum of evidence, and reads as log-odds: one point more makes a unit about e times as likely to matter.
"""

import heapq
import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from failure_lens.context import keywords, sources
from failure_lens.context.keywords import Scores
from failure_lens.context.links import AMBIGUOUS, Links
from failure_lens.context.sources import Role
from failure_lens.context.store import Index, file_of
from failure_lens.context.task import Query
from failure_lens.context.units import MODULE

# The most that each kind of evidence adds to a unit,
BODY = 3.0
NAME = 2.0
QUOTED = 2.0
NAMED = 1.5
MEMBER = 2.0
FRAME = 3.0
CALLEE = 1.0
# or to every unit of a file,
FILE = 1.5
BEST_UNIT = 1.0
PATH = 0.7
FILE_NAMED = 1.5
# or takes away.
DEMOTED = 3.0
DECLARATION = 3.0
CROWDED = 0.3  # for each factor of e in the units that share a file's evidence
SAME_FILE = 0.4  # for each factor of e in the better hits of its file, which may all be wrong for one reason
# These two are for each factor of e in bytes. More code is more places for a fault, but crowds other units out.
CODE = 1.2
LENGTH = 1.8

SEEDS = 5  # the best hits, whose callers and callees are added
BELOW_SEED = 6.0  # at most
_SHORTLIST = 200  # units whose text is read
_METADATA = 260  # bytes of a fragment beside its text


@dataclass
class Hit:
    unit: int
    score: float = 0.0
    reasons: list[str] = field(default_factory=list)
    line: int | None = None  # the one that matters most, if that is known


def rank(index: Index, query: Query) -> tuple[list[Hit], int]:
    """The best hits in order, and how many units match at all."""
    links = Links(index)
    hits, matching = _shortlist(index, links, query)
    seeds = heapq.nlargest(SEEDS, hits.values(), key=lambda hit: hit.score)
    _add_neighbours(index, links, hits, seeds)
    failing = _failing(index, links, query)

    def worth(hit: Hit) -> float:
        text = index.unit(hit.unit).text
        code = sum(map(len, text.split('"""')[::2]))
        return hit.score + CODE * math.log(code + 100) - LENGTH * math.log(len(text) + _METADATA)

    first = failing or {seed.unit: seed for seed in seeds[:1]}
    taken, spread = Counter[int](), {}
    for hit in sorted(
        (hit for hit in hits.values() if hit.unit not in first), key=worth, reverse=True
    ):
        taken[file_of(hit.unit)] += 1
        spread[hit.unit] = worth(hit) - SAME_FILE * math.log(taken[file_of(hit.unit)])
    rest = [hits[unit] for unit in sorted(spread, key=spread.__getitem__, reverse=True)]
    return [*first.values(), *rest], len(matching | hits.keys() | first.keys())


def _shortlist(index: Index, links: Links, query: Query) -> tuple[dict[int, Hit], set[int]]:
    matches = keywords.search(index, query.terms)
    named, members = _named(links, query)
    located = list(filter(None, map(links.locate, reversed(query.frames))))
    frames = {
        unit: 1 / math.sqrt(depth) for depth, (unit, _) in reversed(list(enumerate(located, 1)))
    }
    evidence = (
        (FRAME, frames, "traceback"),
        (NAMED, named, "named"),
        (MEMBER, members, "class named"),
        (NAME, matches.names, "name words"),
        (BODY, matches.bodies, "words"),
    )
    scores: Scores = defaultdict(float)
    for weight, found, _ in evidence:
        for unit, value in found.items():
            scores[unit] += weight * value
    files = _file_scores(index, links, query, matches, named, {file_of(unit) for unit in scores})
    best = heapq.nlargest(_SHORTLIST, scores, key=lambda unit: scores[unit] + files[file_of(unit)])
    quoted = keywords.quotations(query.text, {unit: index.unit(unit).text for unit in best})
    lines, hits = dict(reversed(located)), {}
    for unit in best:
        score = (
            scores[unit]
            + files[file_of(unit)]
            + QUOTED * quoted[unit]
            - DECLARATION * index.unit(unit).declaration
        )
        reason = next(reason for _, found, reason in evidence if unit in found)
        hits[unit] = Hit(unit, score, [reason], lines.get(unit))
    return hits, set(scores)


def _named(links: Links, query: Query) -> tuple[Scores, Scores]:
    """The units that the task names, and the members of the classes among them."""
    named: Scores = {}
    members: Scores = {}
    for parts, weight in query.names.items():
        for qualifier, name in zip(("", *parts), parts, strict=False):
            found = links.definitions(name, qualifier)
            for unit in found:
                named[unit] = max(named.get(unit, 0), weight / math.sqrt(len(found)))
                for member in links.members(unit) if len(found) <= AMBIGUOUS else ():
                    members[member] = max(members.get(member, 0), named[unit])
    return named, members


def _file_scores(
    index: Index,
    links: Links,
    query: Query,
    matches: keywords.Matches,
    named: Scores,
    wanted: set[int],
) -> Scores:
    mentioned: Scores = defaultdict(float)
    for unit, value in named.items():
        mentioned[file_of(unit)] = max(mentioned[file_of(unit)], value)
    for found in map(links.files, query.paths):
        for file in found:
            mentioned[file] = max(mentioned[file], 1 / len(found))
    best: Scores = defaultdict(float)
    for unit, value in matches.bodies.items():
        best[file_of(unit)] = max(best[file_of(unit)], value)
    sought = (Role.CODE, Role.TEST) if query.about_tests else (Role.CODE,)

    def score(id_: int) -> float:
        file = index.files[id_]
        words = (
            FILE * matches.files.get(id_, 0)
            + BEST_UNIT * best[id_]
            + PATH * matches.paths.get(id_, 0)
        )
        is_aside = file.generated or sources.role(file.path) not in sought
        return (
            words
            + FILE_NAMED * mentioned[id_]
            - DEMOTED * is_aside
            - CROWDED * math.log(file.units)
        )

    return {id_: score(id_) for id_ in wanted}


def _add_neighbours(index: Index, links: Links, hits: dict[int, Hit], seeds: list[Hit]) -> None:
    seen = {seed.unit for seed in seeds}
    for seed in seeds:
        callees, callers = links.callees(seed.unit), links.callers(seed.unit)
        for relation, weight, found in (("called by", CALLEE, callees), ("calls", 0, callers)):
            for unit in found:
                if unit not in seen:
                    seen.add(unit)
                    hit = hits.setdefault(unit, Hit(unit))
                    hit.score = min(seed.score, max(hit.score + weight, seed.score - BELOW_SEED))
                    hit.reasons.append(f"{relation} {_label(index, seed.unit)}")


def _label(index: Index, id_: int) -> str:
    unit = index.unit(id_)
    return (
        f"{index.file(id_).path.rpartition('/')[2]}:{unit.start}"
        if unit.symbol == MODULE
        else unit.name
    )


def _failing(index: Index, links: Links, query: Query) -> dict[int, Hit]:
    """What a failed run points at: for each cause in turn its frames, innermost first, its test, and what they call."""
    hits: dict[int, Hit] = {}
    for failure in query.failures:
        found = [(place, at) for place in reversed(failure) if (at := links.locate(place))]
        for place, (unit, line) in found:
            hits.setdefault(
                unit,
                Hit(
                    unit, reasons=["failing test" if place.function else "failure frame"], line=line
                ),
            )
        for _, (unit, _) in found:
            for callee in links.callees(unit):
                hits.setdefault(callee, Hit(callee, reasons=[f"called by {_label(index, unit)}"]))
    return hits
