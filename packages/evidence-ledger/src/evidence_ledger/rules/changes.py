"""Making an entry, and rejecting, confirming or replacing one."""

from dataclasses import replace
from typing import NamedTuple, get_args

from evidence_ledger.models import (
    REJECTION_MARK,
    Cited,
    Confidence,
    Entry,
    EntryType,
    Event,
    Origin,
    Revision,
    row_time,
    session_name,
)
from evidence_ledger.rules.text import MAX_NAME_BYTES, optional_text, required_text, storable
from receipt_core.errors import ReceiptError

_STATES: dict[EntryType, str] = {
    "fact": "a fact",
    "hypothesis": "an open hypothesis",
    "rejected": "already rejected",
    "unknown": "an unknown",
    "policy_decision": "a policy decision",
}


class Evidence(NamedTuple):
    """What a writer offers for an entry."""

    source: str | None
    citations: tuple[Cited, ...]


def new_entry(
    type: EntryType,
    text: str,
    evidence: Evidence,
    confidence: Confidence,
    session: str,
    origin: Origin,
) -> Entry:
    """Return an entry that is ready to be stored, and so has no id yet."""
    now = row_time()
    entry = Entry(
        id=0,
        type=type,
        content=required_text(text),
        source=optional_text(evidence.source, "source"),
        confidence=confidence,
        session=session_name(storable(session, "session's name", MAX_NAME_BYTES)),
        created_at=now,
        updated_at=now,
        origin=origin,
        citations=evidence.citations,
    )
    _require_evidence(entry)
    return well_formed(entry)


def rejected(entry: Entry, reason: str | None) -> Entry:
    """Return an open hypothesis as a dead end."""
    if not entry.is_open:
        message = f"Only an open hypothesis can be rejected, and {describe_state(entry)}."
        if entry.is_standing_fact:
            message += " To correct it, supersede it."
        raise ReceiptError(message)
    content = entry.content
    reason = optional_text(reason, "reason")
    if reason:
        content += f"{REJECTION_MARK}{reason}]"
    return well_formed(replace(with_revision(entry, "rejected"), type="rejected", content=content))


def confirmed(entry: Entry, text: str | None, evidence: Evidence, here: Origin) -> Entry:
    """Return a hypothesis or an unknown as a fact that rests on the new evidence alone."""
    if entry.superseded or entry.type not in ("hypothesis", "unknown"):
        raise ReceiptError(
            f"Only an open hypothesis or an unknown can be confirmed, and {describe_state(entry)}."
        )
    if text is None and entry.type == "unknown":
        raise ReceiptError(f"#{entry.id} is an unknown: give its answer as the text.")
    fact = replace(
        with_revision(entry, "confirmed"),
        type="fact",
        content=entry.content if text is None else required_text(text),
        source=optional_text(evidence.source, "source"),
        citations=evidence.citations,
        confidence="high",
        origin=entry.origin or here,
    )
    _require_evidence(fact)
    return well_formed(fact)


def replacement(old: Entry, text: str, evidence: Evidence, here: Origin) -> Entry:
    """Return the new entry that supersedes an old one."""
    # A dead end must stay visible, and an agent must not rewrite a policy decision.
    if old.superseded or old.type in ("rejected", "policy_decision"):
        raise ReceiptError(
            "Only a standing fact, hypothesis or unknown can be superseded, "
            f"and {describe_state(old)}."
        )
    new = new_entry(old.type, text, evidence, old.confidence, old.session, old.origin or here)
    return replace(new, supersedes=old.id)


def with_revision(entry: Entry, event: Event) -> Entry:
    """Return the entry with its present state added to its history, before `event` changes it."""
    now = row_time()
    refs = tuple(cited.ref for cited in entry.citations)
    revision = Revision(event, now, entry.type, entry.content, entry.source, refs)
    return replace(entry, updated_at=now, history=(*entry.history, revision))


def describe_state(entry: Entry) -> str:
    """Say what an entry is, for a refusal: `#3 is already rejected`."""
    if entry.superseded and entry.superseded_by:
        state = f"superseded by #{entry.superseded_by}"
    elif entry.superseded:
        state = "superseded"
    elif entry.is_root_cause:
        state = "already a root cause"
    else:
        state = _STATES[entry.type]
    return f"#{entry.id} is {state}"


def well_formed(entry: Entry) -> Entry:
    """Return the entry if the table can hold it."""
    _require_choice("type", entry.type, get_args(EntryType))
    _require_choice("confidence", entry.confidence, get_args(Confidence))
    storable(entry.session, "session's name", MAX_NAME_BYTES)
    storable(entry.content + (entry.source or ""), "entry")
    return entry


def _require_choice(what: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ReceiptError(f"The {what} must be one of {', '.join(choices)}, not {value!r}.")


def _require_evidence(entry: Entry) -> None:
    if entry.type == "fact" and not entry.source and not entry.citations:
        raise ReceiptError(
            "A fact needs evidence: give a source (--source TEXT) "
            "or a citation (--cite file:PATH#10-20)."
        )
