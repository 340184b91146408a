"""Finding cited lines again after an edit, and telling them from their copies."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from evidence_ledger.citations.cited_file import NEIGHBOURS, TOP_LEVEL, CitedFile
from receipt_core.budget import Json

_DISTINCTIVE = 60  # characters from which text is unlikely to be written twice by chance


class Landmarks(NamedTuple):
    """Where some lines stood when they were cited."""

    start: int
    line_count: int
    key: int
    is_distinctive: bool
    places: int  # how often the file held these lines
    rank: int  # which of those places was the cited one
    above: list[int]
    below: list[int]
    scope: int
    # How far the best of the copies passed for the original:
    copy_above: int
    copy_below: int
    copy_has_scope: bool

    @classmethod
    def of(cls, file: CitedFile, start: int, end: int) -> "Landmarks":
        """Take the landmarks of these lines."""
        count = end - start
        key = file.key(start, end)
        places = file.find(key, count)
        copies = [place for place in places if place != start]
        above = file.above(start)
        below = file.below(end)
        scope = file.scope(start, end)
        characters = len("".join("".join(file.lines[start:end]).split()))
        return cls(
            start=start,
            line_count=count,
            key=key,
            is_distinctive=characters >= _DISTINCTIVE,
            places=len(places),
            rank=places.index(start),
            above=above,
            below=below,
            scope=scope,
            copy_above=max((_shared(above, file.above(at)) for at in copies), default=0),
            copy_below=max((_shared(below, file.below(at + count)) for at in copies), default=0),
            copy_has_scope=any(file.scope(at, at + count) == scope for at in copies),
        )

    def to_stored(self) -> Json:
        """Return the landmarks as a pin holds them."""
        return {
            "start": self.start,
            "count": self.line_count,
            "key": f"{self.key:x}",  # too large for a JSON number
            "distinctive": self.is_distinctive,
            "places": self.places,
            "rank": self.rank,
            "above": self.above,
            "below": self.below,
            "scope": self.scope,
            "copy_above": self.copy_above,
            "copy_below": self.copy_below,
            "copy_scope": self.copy_has_scope,
        }

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "Landmarks | None":
        """Read the landmarks of a pin. One that cites a whole file has none."""
        if "count" not in stored:
            return None
        return cls(
            start=stored["start"],
            line_count=stored["count"],
            key=int(stored["key"], 16),
            is_distinctive=stored["distinctive"],
            places=stored["places"],
            rank=stored["rank"],
            above=stored["above"],
            below=stored["below"],
            scope=stored["scope"],
            copy_above=stored["copy_above"],
            copy_below=stored["copy_below"],
            copy_has_scope=stored["copy_scope"],
        )


class _Place(NamedTuple):
    """A place in the edited file, and how well its surroundings match the landmarks."""

    start: int
    shared_above: int
    shared_below: int
    has_scope: bool


class LineSearch:
    """The places at which an edited file holds the cited text."""

    def __init__(self, file: CitedFile, cited: Landmarks) -> None:
        self._file = file
        self._cited = cited
        self._places = [self._compare(start) for start in file.find(cited.key, cited.line_count)]
        self._scope_remains = cited.scope in file.scopes
        self._none_lost = len(self._places) >= cited.places

    def original(self) -> int | None:
        """Return the start of the place that was cited, if one can be shown to be it."""
        candidates = []
        for rank, place in enumerate(self._places):
            if not self._is_in_another_function(place) and self._is_recognised(place, rank):
                candidates.append(place)
        if not candidates:
            return None
        return max(candidates, key=self._likeness).start

    def is_ambiguous(self) -> bool:
        """Return whether the original may be among the places, though none can be shown to be."""
        if not self._none_lost:
            return False
        # If the function that held the lines is still there, a copy in another is no rival.
        has_rival = any(place.has_scope or not self._scope_remains for place in self._places)
        return has_rival and not self._was_replaced()

    def _compare(self, start: int) -> _Place:
        end = start + self._cited.line_count
        return _Place(
            start,
            shared_above=_shared(self._cited.above, self._file.above(start)),
            shared_below=_shared(self._cited.below, self._file.below(end)),
            has_scope=self._file.scope(start, end) == self._cited.scope,
        )

    def _is_in_another_function(self, place: _Place) -> bool:
        """Return whether this is a copy elsewhere, while the cited lines' function remains."""
        if place.has_scope or not self._scope_remains:
            return False
        is_unique = self._cited.places == 1 and self._cited.is_distinctive
        kept_neighbours = place.shared_above > 0 and place.shared_below > 0
        return not is_unique and not kept_neighbours

    def _is_recognised(self, place: _Place, rank: int) -> bool:
        cited = self._cited
        if cited.places == 1 or place.shared_above > cited.copy_above:
            return True
        if not self._none_lost:
            # Deleting the original can leave a copy in front of what followed it.
            return False
        if place.shared_below > cited.copy_below:
            return True
        if place.has_scope and cited.scope != TOP_LEVEL and not cited.copy_has_scope:
            return True
        # In a file that repeats itself, only the order of the copies tells them apart.
        same_turn = len(self._places) == cited.places and rank == cited.rank
        return same_turn and place.shared_above + place.shared_below == 2 * NEIGHBOURS

    def _likeness(self, place: _Place) -> tuple[bool, int, int, int]:
        distance = abs(place.start - self._cited.start)
        return place.has_scope, place.shared_above + place.shared_below, -distance, place.start

    def _was_replaced(self) -> bool:
        """Return whether other lines now stand between the neighbours of the cited ones."""
        count = self._cited.line_count
        for start in range(len(self._file.lines) - count + 1):
            place = self._compare(start)
            is_between = place.shared_above > self._cited.copy_above and place.shared_below > 0
            if is_between and self._file.key(start, start + count) != self._cited.key:
                return True
        return False


def _shared(ours: list[int], theirs: list[int]) -> int:
    """Count the neighbours that agree, from the nearest outwards."""
    for distance, (our_hash, their_hash) in enumerate(zip(ours, theirs, strict=False)):
        if our_hash != their_hash:
            return distance
    return len(ours)
