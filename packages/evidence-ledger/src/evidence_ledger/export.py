"""The export: the npm program's four lists unchanged, and beside them `entries`, which holds everything."""

from collections.abc import Sequence

from evidence_ledger.database import COLUMNS
from evidence_ledger.models import Entry, EntryType, document_time
from receipt_core.budget import Json

FORMAT_VERSION = 1
LISTS: dict[str, EntryType] = {
    "facts": "fact",
    "hypotheses": "hypothesis",
    "rejected_hypotheses": "rejected",
    "unknowns": "unknown",
}


def document(session: str, entries: Sequence[Entry]) -> Json:
    lists = {
        name: [brief(entry) for entry in entries if entry.type == type and not entry.superseded]
        for name, type in LISTS.items()
    }
    whole = {"formatVersion": FORMAT_VERSION, "entries": [_record(entry) for entry in entries]}
    return {"session": session, "exportedAt": document_time()} | lists | whole


def brief(entry: Entry) -> Json:
    """An item as the npm program writes it."""
    rated = {} if entry.type in ("rejected", "unknown") else {"confidence": entry.confidence}
    return {"content": entry.content, "source": entry.source} | rated


def _record(entry: Entry) -> Json:
    optional = {
        "origin": entry.origin and entry.origin._asdict(),
        "citations": [
            cited.pin._asdict() | {"origin": cited.origin._asdict()} for cited in entry.citations
        ],
        "history": [revision.to_dict() for revision in entry.history],
        "superseded": entry.superseded,
        "supersededBy": entry.superseded_by,
        "supersedes": entry.supersedes,
        "conclusion": entry.conclusion and entry.conclusion.to_dict(),
    }
    row = {column.replace("_at", "At"): getattr(entry, column) for column in COLUMNS}
    return row | {key: value for key, value in optional.items() if value}
