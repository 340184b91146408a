"""Sentences that the text report and the sign-off page share."""

from receipt_core.text import plural
from scope_receipt.models import Report

LIMITS = (
    "This records the text that was handed to the reader, and not whether it was understood. "
    "Reading by other means is not seen."
)

_CHANNELS = {
    "cli": "the command line",
    "mcp": "the MCP server",
    "hook": "the agent's own file reader",
    "library": "the library",
}
_KINDS = {"text": "text", "ocr": "OCR text", "image": "images"}


def files_read(report: Report) -> str:
    """Return `3 of 4 files read`."""
    return f"{report.covered_files:,} of {plural(report.file_count, 'file')} read"


def units_read(report: Report) -> str:
    """Return `80 of 102 lines and pages`."""
    return f"{report.covered_units:,} of {report.total_units:,} lines and pages"


def exceptions(report: Report) -> list[str]:
    """Return what a headline must admit to, such as `2 waived`."""
    counts = {
        "waived": len(report.waived),
        "excluded": len(report.excluded),
        "dropped unread": sum(dropped.reason != "excluded" for dropped in report.dropped),
    }
    return [f"{count:,} {label}" for label, count in counts.items() if count]


def how_read(report: Report) -> str | None:
    """Say in what form, through what and when the reading was done, if there was any."""
    if not (report.channels and report.first_read_at and report.last_read_at):
        return None
    kinds = _listed([name for kind, name in _KINDS.items() if kind in report.kinds] or ["text"])
    channels = _listed([_CHANNELS.get(channel, channel) for channel in report.channels])
    first = moment(report.first_read_at)
    last = moment(report.last_read_at)
    if first == last:
        return f"as {kinds} through {channels}, at {first}"
    return f"as {kinds} through {channels}, from {first} to {last}"


def moment(timestamp: str) -> str:
    """Return an ISO time in UTC as `2026-01-31 09:30 UTC`."""
    return f"{timestamp[:10]} {timestamp[11:16]} UTC"


def about(tokens: int) -> str:
    """Return an estimate to two significant figures, as `12,000 tokens`."""
    return plural(int(float(f"{tokens:.2g}")), "token")


def _listed(names: list[str]) -> str:
    if len(names) == 1:
        return names[0]
    return f"{', '.join(names[:-1])} and {names[-1]}"
