"""`hook stop`: keep the agent working while its own work lacks receipts, but never for ever."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from receipt_core.budget import Json, clip
from receipt_core.commands import command
from receipt_core.digest import digest
from receipt_core.errors import ReceiptError
from receipt_core.git import find_repository
from receipt_core.text import one_line
from receipt_core.tree.commit import head, merge_base
from scope_receipt.integration import Reading
from umbrella.clients.base import Client
from umbrella.conversations import lookup as conversation
from umbrella.conversations import worktrees
from umbrella.conversations.records import StartState, StopState, WorktreeState
from umbrella.conversations.starting_point import StartingPoint
from umbrella.conversations.store import ConversationStore
from umbrella.gate.baseline import Base, CommitBase
from umbrella.gate.facts import ReadingFacts
from umbrella.hooks.payload import Payload, launch_folder, projects_of
from umbrella.models import Finding
from umbrella.project.root import Project
from umbrella.service import NothingToVerify, assess

MOST_BLOCKS = 3
_MOST_LINES = 6
_REMEMBERED = 200  # notices

Known = tuple[ConversationStore, StartState] | None


class Outcome(NamedTuple):
    blocking: list[str]
    notices: list[str]  # for the user
    mark: str  # changes with the tree and the coverage


def answer(said: Payload, client: Client) -> Json:
    if said.was_cut_short:
        return {}
    places = {project.root: (project, _find(said, project)) for project in projects_of(said)}
    first, known = next(iter(places.values()))
    if known and os.path.isdir(
        home := Path(known[1].root)
    ):  # the agent may have walked away from its work
        places.setdefault(home, (Project(home, here=said.folders[0]), known))
    outcomes = [
        found
        for project, record in places.values()
        if (found := _judge(project, record, len(places) > 1))
    ]
    if not outcomes:
        return {}
    elsewhere = list(_changed_worktrees(first, known[1], list(places))) if known else []
    outcome = Outcome(
        [line for each in outcomes for line in each.blocking],
        [line for each in outcomes for line in each.notices] + elsewhere,
        digest(" ".join(each.mark for each in outcomes)),
    )
    # Each client counts for itself: one may also run another's hook entries.
    store, key = (
        known[0] if known else conversation.store_of(first),
        f"{said.conversation} {client.__name__}",
    )
    stops, (blocks, message) = decide(
        store.note(key, StopState.from_stored) or StopState(), outcome
    )
    store.put_note(key, stops.to_stored())
    return client.block(message) if blocks else client.tell(message) if message else {}


def _find(said: Payload, project: Project) -> Known:
    found = conversation.find(said.conversation or "", project, launch_folder())
    return (found.store, found.start) if found else None


def decide(stops: StopState, outcome: Outcome) -> tuple[StopState, tuple[bool, str]]:
    """The next state, whether to block, and what to say."""
    if outcome.blocking and stops.released_at == outcome.mark:
        return stops, (False, "")
    if outcome.blocking and stops.blocks < MOST_BLOCKS:
        closing = "Put that right and finish again. If you cannot, tell the user plainly what is unverified."
        reason = "\n".join(["Receipts: this is not done yet.", *_listed(outcome.blocking), closing])
        return StopState(stops.blocks + 1, None, stops.notified), (True, reason)
    news = [notice for notice in outcome.notices if digest(notice)[:12] not in stops.notified]
    told = (
        [*stops.notified, *(digest(notice)[:12] for notice in news)][-_REMEMBERED:]
        if news
        else stops.notified
    )
    lines = ["Receipts:", *_listed(news)] if news else []
    if not outcome.blocking:
        return StopState(0, None, told), (False, "\n".join(lines))
    heading = f"Receipts let the agent stop after {MOST_BLOCKS} blocks. Its work is NOT verified:"
    return StopState(0, outcome.mark, told), (
        False,
        "\n".join([heading, *_listed(outcome.blocking), *lines[1:]]),
    )


def _listed(lines: list[str]) -> list[str]:
    more = [f"- and {len(lines) - _MOST_LINES} more: see `umbrella verify`"] * (
        len(lines) > _MOST_LINES
    )
    return [f"- {one_line(line)}" for line in lines[:_MOST_LINES]] + more


def _judge(project: Project, known: Known, is_one_of_many: bool) -> Outcome | None:
    try:
        assessment = assess(project, base=_base(project, known))
    except NothingToVerify:
        return None
    facts, notices, blocking = assessment.facts, [], []
    running = {check.status.check for check in facts.checks if check.status.status == "running"}
    own = {None, *(assessment.touched_checks - running)}
    own |= {review.state for review in facts.readings if _was_begun(review, known)}
    where = f"In {project.root}: " * is_one_of_many
    counted = [f for f in assessment.verdict.findings if (f.check or f.reading) in own]
    for finding in assessment.verdict.findings:
        if finding.severity == "block" and finding in counted:
            blocking.append(where + _line(finding))
        elif finding.check in running:
            notices.append(
                f"{where}{finding.check} is still running, so its result is not known yet."
            )
        else:
            notices.append(
                where
                + "From before this conversation: " * (finding not in counted)
                + _line(finding)
            )
    for review in facts.readings:
        was = known[1].readings.get(review.state) if known else None
        if was and review.report and str(review.report.source) != was[2]:
            notices.append(
                f"{where}The documents under review were {was[2]}, and are now {review.report.source}."
            )
    coverage = [
        (review.report.covered_units, review.report.total_units)
        for review in facts.readings
        if review.report
    ]
    return Outcome(
        blocking,
        notices,
        f"{assessment.tree_digest} {coverage}",
    )


def _line(finding: Finding) -> str:
    return f"{finding.kind}: {clip(finding.message, 400)} Next: {clip(finding.next, 600)}"


def _base(project: Project, known: Known) -> Base | None:
    if known and known[1].root == str(project.root):
        return StartingPoint(*known)
    commit = head(project.root)
    if (
        known and project.repository and commit
    ):  # another worktree: where it stood then, or where it branched off
        then = known[1].worktrees.get(str(project.repository.top))
        with suppress(ReceiptError):
            commit = (
                then[0] if then and then[0] else merge_base(project.root, known[1].commit or commit)
            )
    return CommitBase(project, commit) if commit else None


def _was_begun(review: ReadingFacts, known: Known) -> bool:
    """Whether this conversation has been reading. A client's own reads count only for documents that are pinned."""
    reads, credits, _ = Reading(Path(review.state)).activity() or (0, 0, "")
    reads_then, credits_then, _ = (
        known[1].readings.get(review.state, (0, 0, "")) if known else (0, 0, "")
    )
    return bool(reads != reads_then or (review.is_pinned and credits != credits_then))


def _changed_worktrees(
    project: Project, beginning: StartState, judged: list[Path]
) -> Iterator[str]:
    tops = {str(repository.top) for repository in map(find_repository, judged) if repository}
    for top, now in worktrees.other_worktrees(project).items():
        then = beginning.worktrees.get(
            top, WorktreeState(beginning.commit, worktrees.NOTHING_UNCOMMITTED)
        )
        if now != then and top not in tops:
            advice = command("umbrella", "--project", top, "verify")
            yield f"The worktree {top} changed during this conversation, and was not checked. Next: {advice}"
