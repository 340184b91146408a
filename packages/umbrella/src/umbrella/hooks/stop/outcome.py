"""What the stop hook found, sorted by who has to hear of it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from receipt_core.tree import Snapshot

Remedy = Literal["fix", "run", "wait", "other"]


class Blocker(NamedTuple):
    """A finding about the agent's own work that stands between it and "done"."""

    key: str  # bound to the finding's content
    summary: str  # its kind and its message
    next: str
    remedy: Remedy = "other"
    run_advice: str = ""  # how to run all of its project's stale checks
    detail: str = ""  # the failure, or why a run in the shell did not count
    old_failure: str | None = None  # the check's name, if it fails on the base too


class Notice(NamedTuple):
    """Something that only the user needs to know, once."""

    key: str
    text: str
    once_per_project: bool = False  # and not once in each conversation


class Review(NamedTuple):
    """All that was found at one stop."""

    blockers: Sequence[Blocker]
    notices: Sequence[Notice]
    work_digest: str  # changes with the agent's edits and with what it has read
    trees: Mapping[Path, Snapshot]  # as judged, by project
