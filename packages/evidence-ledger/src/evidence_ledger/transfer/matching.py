"""Which of an export's entries the ledger holds already, perhaps in an earlier or later state."""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

from evidence_ledger.models import Entry, EntryType


class Wording(NamedTuple):
    """What an entry said at one time."""

    session: str
    type: EntryType
    content: str


Wordings = Callable[[Entry], list[Wording]]


def present_wording(entry: Entry) -> Wording:
    """Return what the entry says now."""
    return Wording(entry.session, entry.type, entry.content)


def earlier_wordings(entry: Entry) -> list[Wording]:
    """Return what the entry said before it was rejected, confirmed or concluded."""
    wordings = [Wording(entry.session, old.type, old.content) for old in entry.history]
    if entry.type == "rejected":  # the npm program keeps no history
        wordings.append(Wording(entry.session, "hypothesis", entry.claim))
    return wordings


def match(incoming: Sequence[Entry], held: Sequence[Entry]) -> dict[int, Entry]:
    """Map incoming ids to the held entries that they repeat.

    One held entry answers for one incoming, so an export's own repeats are kept. Entries that were
    settled in different ways do not match, so both outcomes are kept.
    """
    matches: dict[int, Entry] = {}
    # An entry's time of creation travels with it, and tells it from another with the same text.
    for needs_same_time in (True, False):
        _pair(incoming, _now, held, _now, needs_same_time, matches)
        _pair(incoming, earlier_wordings, held, _now, needs_same_time, matches)
        _pair(incoming, _now, held, earlier_wordings, needs_same_time, matches)
    return matches


def _now(entry: Entry) -> list[Wording]:
    return [present_wording(entry)]


def _pair(
    incoming: Sequence[Entry],
    incoming_wordings: Wordings,
    held: Sequence[Entry],
    held_wordings: Wordings,
    needs_same_time: bool,
    matches: dict[int, Entry],
) -> None:
    """Add to `matches` the pairs of unmatched entries that share a wording, oldest first."""

    def time_of(entry: Entry) -> str | None:
        return entry.created_at if needs_same_time else None

    waiting: dict[tuple[Wording, str | None], deque[Entry]] = defaultdict(deque)
    for entry in held:
        for wording in held_wordings(entry):
            waiting[wording, time_of(entry)].append(entry)
    taken = {entry.id for entry in matches.values()}
    for entry in incoming:
        for wording in incoming_wordings(entry):
            queue = waiting[wording, time_of(entry)]
            while queue and entry.id not in matches:
                candidate = queue.popleft()
                if candidate.id not in taken:
                    matches[entry.id] = candidate
                    taken.add(candidate.id)
