"""The export: the npm program's four lists, and beside them `entries`, which holds everything."""

from collections.abc import Sequence

from evidence_ledger.models import (
    Cited,
    Entry,
    EntryType,
    Origin,
    document_time,
    session_name,
    without_empty,
)
from receipt_core.budget import Json

FORMAT_VERSION = 1
LISTS: dict[str, EntryType] = {
    "facts": "fact",
    "hypotheses": "hypothesis",
    "rejected_hypotheses": "rejected",
    "unknowns": "unknown",
}


def document(session: str, entries: Sequence[Entry]) -> Json:
    """Return the export of a session's entries."""
    exported: Json = {"session": session_name(session), "exportedAt": document_time()}
    standing = [entry for entry in entries if not entry.superseded]
    for name, type in LISTS.items():
        exported[name] = [list_item(entry) for entry in standing if entry.type == type]
    exported["formatVersion"] = FORMAT_VERSION
    exported["entries"] = [_whole_entry(entry) for entry in entries]
    return exported


def list_item(entry: Entry) -> Json:
    """Return an entry as the npm program lists it."""
    item = {"content": entry.content, "source": entry.source}
    if entry.type not in ("rejected", "unknown"):
        item["confidence"] = entry.confidence
    return item


def _whole_entry(entry: Entry) -> Json:
    always = {
        "id": entry.id,
        "type": entry.type,
        "content": entry.content,
        "source": entry.source,
        "confidence": entry.confidence,
        "session": entry.session,
        "createdAt": entry.created_at,
        "updatedAt": entry.updated_at,
    }
    optional = {
        "origin": entry.origin and _origin(entry.origin),
        "citations": [_citation(cited) for cited in entry.citations],
        "history": [revision.to_dict() for revision in entry.history],
        "superseded": entry.superseded,
        "supersededBy": entry.superseded_by,
        "supersedes": entry.supersedes,
        "conclusion": entry.conclusion and entry.conclusion.to_dict(),
    }
    return always | without_empty(optional)


def _citation(cited: Cited) -> Json:
    return {
        "ref": cited.pin.ref,
        "digest": cited.pin.digest,
        "excerpt": cited.pin.excerpt,
        "detail": cited.pin.detail,
        "origin": _origin(cited.origin),
    }


def _origin(origin: Origin) -> Json:
    return {"root": origin.root, "repository": origin.repository, "main": origin.main}
