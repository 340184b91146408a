"""Statuses in plain words, for people. JSON has the names."""

from failure_lens.models import CheckStatus

_PASSED = {
    "fresh": "passed",
    "stale": "passed, but is out of date",
    "unknown": "passed, but may be out of date",
}
_FAILED = {
    "fresh": "failed",
    "stale": "failed, but is out of date",
    "unknown": "failed",
}
_OTHER = {
    "timeout": "timed out",
    "launch_error": "could not start",
    "capture_error": "ran, but its result was lost",
    "interrupted": "was stopped before it ended",
    "running": "is running",
    "not_run": "has not been run",
}


def describe(status: str, freshness: str) -> str:
    """Say how a check stands, in words that follow its name."""
    if status == "passed":
        return _PASSED[freshness]
    if status == "failed":
        return _FAILED[freshness]
    return _OTHER[status]


def describe_status(status: CheckStatus) -> str:
    """Say how a check stands now, in words that follow its name."""
    if status.is_left_to_ci and status.status != "running":
        return "is left to CI"
    words = describe(status.status, status.freshness)
    if status.ok:
        words += " on the code as it is now"
    if status.flaky:
        words += "; it has both passed and failed on the same code"
    return words
