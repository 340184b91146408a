"""Reading an export, ours or the npm program's, and merging it into the ledger."""

import json
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import accumulate
from typing import Annotated, Any, BinaryIO

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from evidence_ledger import rules
from evidence_ledger.evidence import MAX_CITATIONS
from evidence_ledger.export import FORMAT_VERSION, LISTS
from evidence_ledger.models import (
    Cited,
    Conclusion,
    Confidence,
    Entry,
    EntryType,
    Imported,
    Origin,
    Revision,
    row_time,
)
from evidence_ledger.store import Transaction
from receipt_core.citations import Citation, Pin
from receipt_core.errors import ReceiptError
from receipt_core.redact import redact
from receipt_core.text import decode_settings

MAX_FILE_BYTES = 256 << 20


def _utc(text: str) -> str:
    moment = datetime.fromisoformat(text)
    try:
        return row_time(moment.astimezone(UTC) if moment.tzinfo else moment)
    except OverflowError as error:
        raise ValueError(error) from None


_Time = Annotated[str, AfterValidator(_utc)]


class _Model(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class _Item(_Model):
    content: str
    source: str | None = None
    confidence: Confidence | None = None


class _Pinned(_Model):
    ref: str
    digest: str
    excerpt: str | None
    detail: dict[str, Any]
    origin: Origin


class _Record(_Item):
    id: int
    type: EntryType
    session: str
    created_at: _Time
    updated_at: _Time
    origin: Origin | None = None
    citations: list[_Pinned] = Field(default=[], max_length=MAX_CITATIONS)
    history: list[Revision] = []
    superseded: bool = False
    superseded_by: int | None = None
    supersedes: int | None = None
    conclusion: Conclusion | None = None


class _Export(_Model):
    session: str = "default"
    facts: list[_Item] = []
    hypotheses: list[_Item] = []
    rejected_hypotheses: list[_Item] = Field(default=[], alias="rejected_hypotheses")
    unknowns: list[_Item] = []
    entries: list[_Record] = []


def load(file: BinaryIO, name: str) -> object:
    """The JSON in a file, as any editor or shell saves it."""
    data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise ReceiptError(
            f"{name} is over {MAX_FILE_BYTES >> 20} MB. Export one session at a time."
        )
    try:
        return json.loads(decode_settings(data, name))
    except json.JSONDecodeError as error:
        raise ReceiptError(
            f"{name}, line {error.lineno}: the text is not valid JSON: {error.msg}."
        ) from None
    except (RecursionError, ValueError):
        raise ReceiptError(
            f"{name} is not a ledger export: it is nested too deeply, or a number is too long."
        ) from None


def read(document: object, session: str | None, here: Origin | None) -> list[Entry]:
    """The entries of an export under their old ids. `session` and `here` replace what it says of those."""
    export = _validated(document)
    if session is None and export.session:
        session = export.session  # only an export of all sessions keeps each entry's own
    if len({record.id for record in export.entries}) < len(export.entries):
        raise ReceiptError("This is not a sound export: two of its entries have the same id.")
    records = {f"entries.{index}": record for index, record in enumerate(export.entries)}
    # In our export the lists repeat `entries`. In the npm program's they are all there is.
    repeated = Counter((record.type, record.content) for record in export.entries)
    last_id, now = max((record.id for record in export.entries), default=0), row_time()
    for name, type in LISTS.items():
        for index, item in enumerate(getattr(export, name)):
            repeated[type, item.content] -= 1
            if repeated[type, item.content] < 0:
                last_id += 1
                row = {
                    "id": last_id,
                    "type": type,
                    "session": export.session,
                    "createdAt": now,
                    "updatedAt": now,
                }
                records[f"{name}.{index}"] = _Record.model_validate(dict(item) | row)
    entries = []
    for place, record in records.items():
        try:
            entries.append(_entry(record, session, here))
        except ReceiptError as error:
            raise ReceiptError(f"Nothing was imported: {place}: {error}") from None
    return entries


def _validated(document: object) -> _Export:
    if (
        not isinstance(document, dict)
        or not document.keys() & LISTS.keys()
        or "openHypotheses" in document
    ):
        raise ReceiptError("This is not a ledger export. `evidence-ledger export` writes one.")
    version = document.get("formatVersion", FORMAT_VERSION)
    if version != FORMAT_VERSION:
        raise ReceiptError(
            f"This export has format {version!r}, which needs a newer release. Upgrade to import it."
        )
    try:
        return _Export.model_validate(document)
    except ValidationError as error:
        fault = error.errors()[0]
        message = "Input should be an object" if fault["type"] == "model_type" else fault["msg"]
        raise ReceiptError(
            f"Nothing was imported: {'.'.join(map(str, fault['loc']))}: {message}."
        ) from None


def _entry(record: _Record, session: str | None, here: Origin | None) -> Entry:
    def stored(text: str | None) -> str | None:
        return text and redact(rules.storable(text, "text"))

    def cited(pinned: _Pinned) -> Cited:
        Citation.parse(pinned.ref)
        excerpt = pinned.excerpt and redact(pinned.excerpt)
        return Cited(Pin(pinned.ref, pinned.digest, excerpt, pinned.detail), here or pinned.origin)

    usual: Confidence = (
        "high" if record.type == "fact" else "low" if record.type == "unknown" else "medium"
    )
    entry = Entry(
        id=record.id,
        type=record.type,
        content=stored(record.content) or "",
        source=stored(record.source),
        confidence=record.confidence or usual,
        session=record.session if session is None else session,
        created_at=record.created_at,
        updated_at=record.updated_at,
        origin=here or record.origin,
        citations=tuple(map(cited, record.citations)),
        history=tuple(
            replace(r, content=stored(r.content) or "", source=stored(r.source))
            for r in record.history
        ),
        superseded=record.superseded,
        superseded_by=record.superseded_by,
        supersedes=record.supersedes,
        conclusion=record.conclusion,
    )
    return rules.well_formed(entry)


def merge(store: Transaction, incoming: Sequence[Entry]) -> Imported:
    """Add the entries that the ledger lacks. One held answers for one incoming, so an export's own repeats are kept."""
    held: dict[tuple[str, str, str], list[Entry]] = defaultdict(list)
    for session in {entry.session for entry in incoming}:
        for entry in sorted(store.in_session(session), key=lambda entry: -entry.id):
            held[session, entry.type, entry.content].append(entry)
    incoming = sorted(incoming, key=lambda entry: entry.id)
    stored: dict[int, Entry] = {}
    added = set()
    for entry in incoming:
        if matches := held[entry.session, entry.type, entry.content]:
            stored[entry.id] = matches.pop()
        else:
            stored[entry.id] = store.insert(
                replace(entry, superseded_by=None, supersedes=None, conclusion=None)
            )
            added.add(entry.id)

    # Links can be made only now that every new id is known. A held entry gains links, and never loses one.
    ids: dict[int | None, int] = {old: entry.id for old, entry in stored.items()}
    old_ids, highest = list(stored), list(accumulate(ids.values(), max, initial=0))
    for entry in incoming:
        ours, conclusion = stored[entry.id], entry.conclusion
        if conclusion:
            because = tuple(ids[fact] for fact in conclusion.because if fact in ids)
            conclusion = Conclusion(
                conclusion.at, because, highest[bisect_right(old_ids, conclusion.through)]
            )
        linked = replace(
            ours,
            superseded=ours.superseded or entry.superseded_by in added,
            superseded_by=ours.superseded_by or ids.get(entry.superseded_by),
            supersedes=ours.supersedes or ids.get(entry.supersedes),
            conclusion=ours.conclusion or conclusion,
        )
        if linked != ours:
            store.annotate(linked)
    return Imported(len(added), len(incoming) - len(added))
