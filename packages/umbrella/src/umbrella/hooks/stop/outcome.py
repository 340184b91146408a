"""What the stop hook found, sorted by who has to hear of it."""

from pathlib import Path
from typing import Literal, NamedTuple

from receipt_core.tree import Snapshot

# Fix a failure, run the checks, wait for one, or follow the finding's own advice.
Remedy = Literal["fix", "run", "wait", "follow"]


class Blocker(NamedTuple):
    """A finding about the agent's own work that stands between it and "done"."""

    key: str  # the finding's id
    summary: str  # its kind and its message
    remedy: Remedy
    advice: str
    detail: str = ""  # the failure, or why a run in the shell did not count
    old_failure: str | None = None  # the check's name, if it fails on the base too


class Notice(NamedTuple):
    """Something that only the user needs to know, once."""

    key: str  # by which it is remembered
    text: str
    once_per_project: bool = False  # and not once in each conversation


class Review(NamedTuple):
    """All that was found at one stop."""

    blockers: list[Blocker]
    notices: list[Notice]
    work_digest: str  # changes with the agent's edits and with what it has read
    trees: dict[Path, Snapshot]  # the files as they were judged, by project
