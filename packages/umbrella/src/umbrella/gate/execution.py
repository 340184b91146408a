"""Running the checks on the gate's behalf."""

import os
from collections.abc import Callable
from typing import NamedTuple

from failure_lens import FailureLens
from failure_lens.integration import Checks, Policy
from receipt_core.git import git
from receipt_core.tree import Change, changes
from umbrella.project.root import Project


class Watchers(NamedTuple):
    """How a caller follows and ends a run."""

    stop: Callable[[], bool]  # polled; the run ends when it turns true
    on_check: Callable[[str, str], None]  # hears the run's id and each check as it starts


class FullRun(NamedTuple):
    """A run of every check."""

    run_id: str | None
    rewritten: list[Change]  # tracked files that changed meanwhile


def run_every_check(project: Project, policy: Policy, watchers: Watchers) -> FullRun:
    """Run all checks, and notice the tracked files that change while they run.

    The tree is looked at before each check too, so a later check cannot undo an earlier one's edit.
    """
    start = Checks(project.root, policy).tree
    rewritten: dict[str, Change] = {}

    def look() -> None:
        now = Checks(project.root, policy).tree
        if now.digest != start.digest:
            for change in changes(start.files, now.files):
                rewritten.setdefault(change.path, change)

    def before_check(run_id: str, check: str) -> None:
        look()
        watchers.on_check(run_id, check)

    run = FailureLens(project.root).run(stop=watchers.stop, on_check=before_check)
    look()
    return FullRun(run.run_id, _tracked(project, list(rewritten.values())))


def _tracked(project: Project, found: list[Change]) -> list[Change]:
    """Leave out what a check merely produced. Outside git, every file that was there counts."""
    existed = [change for change in found if change.before is not None]
    if not existed or not project.repository:
        return existed
    tracked = set(os.fsdecode(git(project.root, "ls-files", "-z")).split("\0"))
    return [change for change in existed if change.path in tracked]
