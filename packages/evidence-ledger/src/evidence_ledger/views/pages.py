"""Entries as JSON that fits an MCP result."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from evidence_ledger.models import Entry, Summary
from receipt_core.budget import Json, clip, json_size, largest_fitting, page

_AROUND_ENTRIES = 1000  # bytes of a page that are kept for what surrounds its entries
_MAX_MARKS = 20  # ids that a summary names before its entries
_CHUNK = 200  # characters, by which a text is paged


class _Grouped(NamedTuple):
    group: str
    entry: Entry


def summary_page(summary: Summary, offset: int, max_bytes: int) -> Json:
    """Return a page of a session's entries, with its stale facts and root causes first."""
    groups = summary.groups()
    heading: Json = {"sessionId": short_name(summary.session)}
    if summary.stale_facts:
        count = len(summary.stale_facts)
        heading["warning"] = (
            f"Stale facts: {count:,}. Check each again, then call ledger_supersede."
        )
    for key, ids in summary.marks().items():
        heading[key] = ids[:_MAX_MARKS]
    heading["counts"] = {name: len(entries) for name, entries in groups.items()}

    items = []
    for name, entries in groups.items():
        items += [_Grouped(name, entry) for entry in entries]
    items.sort(key=lambda item: not (item.entry.is_stale_fact or item.entry.is_root_cause))

    def wrap(chosen: Sequence[_Grouped]) -> Json:
        entries: dict[str, list[Json]] = {name: [] for name in groups}
        for item in chosen:
            entries[item.group].append(_listed(item.entry, max_bytes))
        return heading | {"entries": entries}

    return page(items, offset, max_bytes, wrap)


def search_page(found: Sequence[Entry], offset: int, max_bytes: int) -> Json:
    """Return as many as fit of the entries that a search found from `offset` on."""

    def wrap(chosen: Sequence[Entry]) -> Json:
        return {"entries": [_listed(entry, max_bytes) for entry in chosen]}

    result = page(found, 0, max_bytes - len(str(offset)) - 1, wrap)
    if "next_offset" in result:
        result["next_offset"] += offset
    return result


def text_page(heading: Json, key: str, text: str, offset: int, max_bytes: int) -> Json:
    """Return a page of a long text, under `key`."""
    chunks = []
    for line in text.splitlines(keepends=True):
        for start in range(0, len(line), _CHUNK):
            chunks.append(line[start : start + _CHUNK])
    return page(chunks, offset, max_bytes, lambda chosen: heading | {key: "".join(chosen)})


def short_name(session: str) -> str:
    """Return a session's name, cut if it would crowd a page."""
    if json_size(session) <= 300:
        return session
    return session[:48] + "…"


def fit(data: Json, max_bytes: int) -> Json:
    """Cut the longest texts and lists until the object fits, and then mark it as `truncated`."""
    if json_size(data) <= max_bytes:
        return data
    marked = data | {"truncated": True}
    size = largest_fitting(max_bytes, lambda size: json_size(_cut(marked, size)) <= max_bytes)
    fitting: Json = _cut(marked, size)
    return fitting


def _cut(value: Any, size: int) -> Any:
    if isinstance(value, dict):
        return {key: _cut(item, size) for key, item in value.items()}
    if isinstance(value, list):
        return [_cut(item, size) for item in value[: size // 40]]
    if isinstance(value, str):
        return clip(value, size + 20)  # types and times stay whole
    return value


def _listed(entry: Entry, max_bytes: int) -> Json:
    return fit(entry.to_dict(), max_bytes - _AROUND_ENTRIES)
