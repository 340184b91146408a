"""What may be written, and how an entry may change. Nothing here touches the database or the disk."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, get_args

from evidence_ledger.models import (
    REJECTION_MARK,
    Cited,
    Conclusion,
    Confidence,
    Entry,
    EntryType,
    Origin,
    Revision,
    row_time,
)
from receipt_core.errors import ReceiptError

MAX_ENTRY_BYTES = 64 << 10  # of its text and source together
MAX_NAME_BYTES = 1000  # of a session's name or a query


class NotEarned(ReceiptError):
    """A conclusion was refused. `missing` says, a sentence each, what it still needs."""

    def __init__(self, entry_id: int, missing: Sequence[str]) -> None:
        super().__init__(
            "\n- ".join([f"#{entry_id} is not yet shown to be the root cause:", *missing])
        )
        self.missing = tuple(missing)


def storable(text: str, what: str, max_bytes: int = MAX_ENTRY_BYTES) -> str:
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        raise ReceiptError(f"The {what} is not valid Unicode.") from None
    if "\0" in text:
        raise ReceiptError(f"The {what} holds a NUL character.")
    if size > max_bytes:
        limit = (
            "64 KB. Cite a file instead of pasting it"
            if max_bytes == MAX_ENTRY_BYTES
            else f"{max_bytes:,} bytes"
        )
        raise ReceiptError(f"The {what} is too large: {size:,} bytes, and the limit is {limit}.")
    return text


def clean(text: str | None, what: str) -> str | None:
    """Text as it is stored, or None if it is blank."""
    from receipt_core.redact import redact  # slow to load, and the stop hook seldom needs it

    return redact(storable(text, what)) if text and not text.isspace() else None


def required(text: str) -> str:
    if content := clean(text, "text"):
        return content
    raise ReceiptError("The text is empty.")


def well_formed(entry: Entry) -> Entry:
    for what, value, kind in (
        ("type", entry.type, EntryType),
        ("confidence", entry.confidence, Confidence),
    ):
        if value not in get_args(kind):
            raise ReceiptError(
                f"The {what} must be one of {', '.join(get_args(kind))}, not {value!r}."
            )
    storable(entry.session, "session's name", MAX_NAME_BYTES)
    storable(entry.content + (entry.source or ""), "entry")
    return entry


def _evidenced(entry: Entry) -> Entry:
    if entry.type == "fact" and not (entry.source or entry.citations):
        raise ReceiptError(
            "A fact needs evidence: give a source (--source TEXT) or a citation (--cite file:PATH#10-20)."
        )
    return well_formed(entry)


def new_entry(
    type: EntryType,
    text: str,
    source: str | None,
    citations: tuple[Cited, ...],
    confidence: Confidence,
    session: str,
    origin: Origin,
) -> Entry:
    now = row_time()
    return _evidenced(
        Entry(
            id=0,
            type=type,
            content=required(text),
            source=clean(source, "source"),
            confidence=confidence,
            session=session,
            created_at=now,
            updated_at=now,
            origin=origin,
            citations=citations,
        )
    )


def _revised(
    entry: Entry, event: Literal["confirmed", "rejected", "concluded"], **changes: Any
) -> Entry:
    now, refs = row_time(), tuple(cited.ref for cited in entry.citations)
    before = Revision(event, now, entry.type, entry.content, entry.source, refs)
    return replace(entry, updated_at=now, history=(*entry.history, before), **changes)


def _state(entry: Entry) -> str:
    if entry.superseded:
        return "superseded" + (f" by #{entry.superseded_by}" if entry.superseded_by else "")
    if entry.is_root_cause:
        return "already a root cause"
    names = {
        "hypothesis": "an open hypothesis",
        "rejected": "already rejected",
        "unknown": "an unknown",
    }
    return names.get(entry.type, f"a {entry.type.replace('_', ' ')}")


def rejected(entry: Entry, reason: str | None) -> Entry:
    if not entry.is_open:
        advice = " To correct it, supersede it." if entry.is_standing_fact else ""
        raise ReceiptError(
            f"Only an open hypothesis can be rejected, and #{entry.id} is {_state(entry)}.{advice}"
        )
    reason = clean(reason, "reason")
    content = entry.content + (f"{REJECTION_MARK}{reason}]" if reason else "")
    return well_formed(_revised(entry, "rejected", type="rejected", content=content))


def confirmed(
    entry: Entry, text: str | None, source: str | None, citations: tuple[Cited, ...], here: Origin
) -> Entry:
    """The fact rests on the new evidence alone. What prompted the hypothesis goes into its history."""
    if entry.superseded or entry.type not in ("hypothesis", "unknown"):
        raise ReceiptError(
            f"Only an open hypothesis or an unknown can be confirmed, and #{entry.id} is {_state(entry)}."
        )
    if text is None and entry.type == "unknown":
        raise ReceiptError(f"#{entry.id} is an unknown: give its answer as the text.")
    return _evidenced(
        _revised(
            entry,
            "confirmed",
            type="fact",
            content=entry.content if text is None else required(text),
            source=clean(source, "source"),
            citations=citations,
            confidence="high",
            origin=entry.origin or here,
        )
    )


def replacement(
    old: Entry, text: str, source: str | None, citations: tuple[Cited, ...], here: Origin
) -> Entry:
    # A dead end must stay visible, and an agent must not rewrite a policy decision.
    if old.superseded or old.type in ("rejected", "policy_decision"):
        raise ReceiptError(
            f"Only a standing fact, hypothesis or unknown can be superseded, and #{old.id} is {_state(old)}."
        )
    new = new_entry(
        old.type, text, source, citations, old.confidence, old.session, old.origin or here
    )
    return replace(new, supersedes=old.id)


def concluded(
    cause: Entry, because: Sequence[int], session: Sequence[Entry], here: Origin
) -> Entry:
    """`session` is every entry of the cause's session."""
    if not (
        cause.is_open
        or (cause.is_standing_fact and not cause.conclusion and _was_hypothesis(cause, session))
    ):
        raise ReceiptError(
            f"Only an open or confirmed hypothesis can be the root cause, and #{cause.id} is {_state(cause)}."
        )
    origin = cause.origin or here
    # Entries of the npm program name no repository. A named session is taken to be one investigation,
    # whereas every project writes to `default`.
    unplaced_count = cause.origin is None or cause.session != "default"
    peers = {
        e.id: e
        for e in session
        if (e.origin.repository == origin.repository if e.origin else unplaced_count)
    }
    because = tuple(dict.fromkeys(because))
    if missing := _missing(cause, because, peers):
        raise NotEarned(cause.id, missing)
    conclusion = Conclusion(row_time(), because, max(peers))
    source = cause.source if cause.type == "fact" else f"concluded from {_ids(because)}"
    return _revised(
        cause, "concluded", type="fact", source=source, origin=origin, conclusion=conclusion
    )


def _was_hypothesis(fact: Entry, session: Sequence[Entry]) -> bool:
    """Whether the fact, or one that it replaced, was confirmed from a hypothesis."""
    earlier = {entry.id: entry for entry in session}
    version: Entry | None = fact
    while version and not any(revision.type == "hypothesis" for revision in version.history):
        version = earlier.pop(version.supersedes or 0, None)
    return version is not None


def _missing(cause: Entry, because: Sequence[int], peers: dict[int, Entry]) -> list[str]:
    missing = []
    for fact_id in because:
        if fact_id not in peers:
            missing.append(
                f"#{fact_id} is no entry of this session and repository, so it does not count."
            )
        elif not peers[fact_id].is_standing_fact:
            missing.append(f"#{fact_id} is {_state(peers[fact_id])}, not a standing fact.")
    if not any(
        fact.is_standing_fact and fact.citations for fact in map(peers.get, because) if fact
    ):
        missing.append(
            "No --because fact has a citation. Record one: fact TEXT --cite file:PATH#10-20."
        )
    # Rivals that an earlier root cause overcame say nothing about this one.
    closed = max(
        (e.conclusion.through for e in peers.values() if e.conclusion and e.is_root_cause),
        default=0,
    )
    if not any(entry.reason and entry.id > closed for entry in peers.values()):
        since = " since the last conclusion" if closed else ""
        missing.append(
            f"No rival hypothesis was rejected with a reason{since}. Test one: reject ID --reason TEXT."
        )
    if others := [entry.id for entry in peers.values() if entry.is_open and entry.id != cause.id]:
        missing.append(f"Other hypotheses are still open: {_ids(others)}. Reject or confirm each.")
    return missing


def _ids(ids: Sequence[int]) -> str:
    return ", ".join(f"#{entry_id}" for entry_id in ids)


def under_investigation(entries: Sequence[Entry]) -> list[Entry]:
    """Of one repository's entries, those that no conclusion has closed.

    A conclusion closes its session. A new hypothesis opens it again, for what was written after the conclusion:
    otherwise one conclusion would silence the session `default` for ever.
    """
    closed: dict[str, int] = defaultdict(int)
    for entry in entries:
        if entry.conclusion and entry.is_root_cause:
            closed[entry.session] = max(closed[entry.session], entry.conclusion.through)
    reopened = {entry.session for entry in entries if entry.is_open}
    return [
        e
        for e in entries
        if e.id > closed[e.session] and (e.session in reopened or not closed[e.session])
    ]
