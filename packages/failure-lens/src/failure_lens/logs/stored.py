"""The stored form of a log. Its keys are in users' databases, so they never change."""

from failure_lens.logs.log import Log
from receipt_core.budget import Json


def log_to_stored(log: Log) -> Json:
    """Return the log as plain JSON data."""
    return {
        "lines": list(log.lines),
        "numbers": list(log.numbers),
        "total_lines": log.total_lines,
        "truncated": log.truncated,
    }


def log_from_stored(data: Json) -> Log:
    """Rebuild a log from what `log_to_stored` gave."""
    return Log(
        lines=data["lines"],
        numbers=data["numbers"],
        total_lines=data["total_lines"],
        truncated=data["truncated"],
    )
