"""Long results in pages that fit an MCP client."""

from collections.abc import Sequence
from typing import NamedTuple

from receipt_core.budget import Json, clip, json_size, page
from scope_receipt.models import FileReport, Report
from scope_receipt.render.shares import shares

_MAX_ITEMS = {"missing_ranges": 40, "ocr_ranges": 10, "figure_places": 5}  # in a file's row
_MAX_ISSUE_BYTES = 500
_MAX_SHARES = 10
_SUMMARY_SHARE_OF_PAGE = 8  # the summary of what is unread takes at most one part in so many


class _Row(NamedTuple):
    key: str  # of the list that it belongs to
    value: object


def paged(data: Json, keys: Sequence[str], offset: int, max_bytes: int) -> Json:
    """Return a page of a result. One offset runs through the lists of these keys in turn."""
    return _page(data, keys, _rows(data, keys), offset, max_bytes)


def report_page(report: Report, offset: int, max_bytes: int) -> Json:
    """Return a page of a report. Unless all fits on one, the files that were read come later."""
    blocking = [file for file in report.files if file.blocks]
    data = report.to_dict() | {"files": [_shortened(file) for file in blocking]}
    if blocking and not offset:
        data["unread"] = _unread(blocking, max_bytes // _SUMMARY_SHARE_OF_PAGE)
    urgent_keys = ("added_files", "removed_files", "files", "dropped", "waived")
    keys = (*urgent_keys, "excluded", "skipped")
    urgent = len(_rows(data, urgent_keys))
    rows = _rows(data, keys)
    rows += [_Row("files", _shortened(file)) for file in report.files if not file.blocks]

    result = _page(data, keys, rows, offset, max_bytes)
    if blocking and offset < urgent < result.get("next_offset", 0):
        # There is another page in any case, so spend none of this one on what needs no doing.
        return _filled(data, keys, rows[offset:urgent]) | {"next_offset": urgent}
    return result


def _rows(data: Json, keys: Sequence[str]) -> list[_Row]:
    rows = []
    for key in keys:
        rows += [_Row(key, value) for value in data[key]]
    return rows


def _page(data: Json, keys: Sequence[str], rows: list[_Row], offset: int, max_bytes: int) -> Json:
    return page(rows, offset, max_bytes, lambda some: _filled(data, keys, some))


def _filled(data: Json, keys: Sequence[str], rows: Sequence[_Row]) -> Json:
    lists: dict[str, list[object]] = {key: [] for key in keys}
    for row in rows:
        lists[row.key].append(row.value)
    return data | lists


def _unread(blocking: list[FileReport], max_bytes: int) -> Json:
    """Sum up all the files that block, by the folders that `under` can name."""
    tokens = {}
    for file in blocking:
        unread_part = 1 - file.visited_units / max(file.units, 1)
        tokens[file.path] = round(file.estimated_tokens * unread_part)
    largest: list[Json] = []
    for share in shares(tokens)[:_MAX_SHARES]:
        row = {"under": share.under, "files": share.files, "tokens": share.estimated_tokens}
        if json_size([*largest, row]) <= max_bytes:
            largest.append(row)
    return {"files": len(blocking), "tokens": sum(tokens.values()), "largest": largest}


def _shortened(file: FileReport) -> Json:
    row = file.to_dict()
    if file.issue:
        row["issue"] = clip(file.issue, _MAX_ISSUE_BYTES)
    for key, limit in _MAX_ITEMS.items():
        omitted = len(row.get(key, ())) - limit
        if omitted > 0:
            row[key] = row[key][:limit]
            row[f"{key}_omitted"] = omitted
    return row
