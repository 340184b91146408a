"""Finding the files and units that paths and stack frames refer to."""

import math
import re
from collections import defaultdict
from typing import NamedTuple

from failure_lens.context.index.tables import FileId, IndexedFile, UnitId
from failure_lens.context.index.view import Index
from failure_lens.context.ranking.hits import Scores, keep_best
from failure_lens.context.ranking.query import Location

_INSTALLED = re.compile(
    r"(^|/)(site-packages|dist-packages|node_modules|lib/python[\d.]*)/", re.IGNORECASE
)


class Spot(NamedTuple):
    """A unit, and the line in it that was meant if that is known."""

    unit: UnitId
    line: int | None


class _Fit(NamedTuple):
    """How well two paths agree. Fits compare field by field."""

    shared_parts: int
    is_exact: bool


class Places:
    """Looks up paths and frames, which may be partial or come from another machine."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._by_name: dict[str, list[IndexedFile]] = defaultdict(list)
        for file in index.files.values():
            self._by_name[file.path.rpartition("/")[2]].append(file)

    def files(self, path: str) -> list[FileId]:
        """List the files whose paths end most as this one does."""
        parts = [part for part in path.split("/") if part not in ("", ".", "..")]
        if not parts:
            return []
        is_installed = bool(_INSTALLED.search(path.rpartition("/")[0]))
        fits = {}
        for file in self._by_name.get(parts[-1], ()):
            if is_installed and "/" not in file.path:
                continue  # a library's file, which only shares its name with ours
            fit = _fit(parts, file.path.split("/"))
            if fit:
                fits[file.id] = fit
        best = max(fits.values(), default=None)
        return [file for file, fit in fits.items() if fit == best]

    def locate(self, location: Location) -> Spot | None:
        """Find a frame's unit. Its function counts first, as lines move between versions."""
        files = self.files(location.path)
        if len(files) != 1:
            return None
        units = self._index.units_of(files[0])
        line = location.line or 0
        candidates = [key for key, unit in units.items() if unit.start <= line <= unit.end]
        if location.function:
            defining = [key for key, unit in units.items() if location.function in unit.defines]
            # A nested function has no unit of its own.
            mentioning = [key for key in candidates if location.function in units[key].text]
            candidates = defining or mentioning
        if not candidates:
            return None

        def distance(key: UnitId) -> int:
            return max(units[key].start - line, line - units[key].end)

        nearest = min(candidates, key=distance)
        return Spot(nearest, line if distance(nearest) <= 0 else None)


def score_by_depth(innermost_first: list[Spot]) -> Scores:
    """Score the units of a stack: the innermost 1, and those around it less and less."""
    scores: Scores = {}
    for depth, spot in enumerate(innermost_first, 1):
        keep_best(scores, spot.unit, 1 / math.sqrt(depth))
    return scores


def _fit(given: list[str], ours: list[str]) -> _Fit | None:
    """Compare two paths from their ends. They fit if one ends the other, or two parts agree."""
    shared = 0
    for given_part, our_part in zip(reversed(given), reversed(ours), strict=False):
        if given_part != our_part:
            return _Fit(shared, False) if shared > 1 else None
        shared += 1
    return _Fit(shared, len(given) == len(ours))
