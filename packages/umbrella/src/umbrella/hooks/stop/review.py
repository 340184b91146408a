"""Sorting the gate's findings into those about the agent's own work, and the rest."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from failure_lens.integration import render_analysis
from receipt_core.budget import clip
from receipt_core.commands import ToolCall, command
from receipt_core.digest import digest
from receipt_core.errors import ReceiptError
from scope_receipt.integration import Reading
from umbrella.conversations import markers, worktrees
from umbrella.conversations.records import ReadingStart, WorktreeState
from umbrella.gate.facts import ReadingFacts
from umbrella.hooks.call import HookCall
from umbrella.hooks.memory import Memory
from umbrella.hooks.permission import may_run_checks
from umbrella.hooks.places import Place
from umbrella.hooks.stop.outcome import Blocker, Notice, Remedy, Review
from umbrella.models import CHECK_RESULT_KINDS, Finding, Kind
from umbrella.service import Assessment, NothingToVerify, assess, base_of

_FAILURE_BYTES = 1200
_OUTLAST_A_CONVERSATION = (Kind.ACCEPTED, Kind.FACT_STALE, Kind.HYPOTHESIS_OPEN)


def review_work(places: list[Place], call: HookCall) -> Review | None:
    """Assess each place. Return None if none has a policy or a scan."""
    reviews = []
    errors = []
    for place in places:
        try:
            reviews.append(_PlaceReview(place, call, is_one_of_many=len(places) > 1))
        except NothingToVerify:
            continue
        except ReceiptError as error:
            errors.append(f"{place.project.root} could not be judged. {error}")
    if not reviews and errors:
        raise ReceiptError(" ".join(errors))
    if not reviews:
        return None

    notices = [Notice(error, error) for error in errors]
    for review in reviews:
        notices += review.notices
    if not call.event.subagent:
        notices += _changed_worktrees(places)
    return Review(
        blockers=[blocker for review in reviews for blocker in review.blockers],
        notices=notices,
        work_digest=digest(" ".join(review.work_digest() for review in reviews)),
        trees={
            review.root: review.assessment.work.tree
            for review in reviews
            if review.assessment.tree_digest
        },
    )


class _PlaceReview:
    """One project's assessment, with its findings sorted."""

    def __init__(self, place: Place, call: HookCall, is_one_of_many: bool) -> None:
        project = place.project
        pause = markers.current_pause(project)
        self.root = project.root
        self.assessment: Assessment = assess(
            project,
            base=base_of(project, place.conversation),
            catch_up=pause is None and may_run_checks(call, place),
        )
        if place.conversation is None:  # or else the start hook has done so
            markers.record_firing(project, call.client)
        self._place = place
        self._memory = Memory(place.store, call)
        self._where = f"In {project.root}: " if is_one_of_many else ""
        self._checks = {check.status.check: check for check in self.assessment.facts.checks}
        self.blockers: list[Blocker] = []
        self.notices: list[Notice] = []
        self._sort_findings()
        self.notices += self._changed_sources()
        if pause is not None:
            self._lift_blocks(pause)

    def work_digest(self) -> str:
        """Describe the agent's edits and what it has read. The user's edits leave it the same."""
        facts = self.assessment.facts
        edits = (
            list(map(tuple, facts.changes)) if self.assessment.base else self.assessment.tree_digest
        )
        reports = [reading.report for reading in facts.readings if reading.report]
        coverage = [(report.covered_units, report.total_units) for report in reports]
        return f"{edits} {coverage}"

    def _sort_findings(self) -> None:
        if self._place.error:
            summary = f"{Kind.GATE_ERROR}: {self._place.error} The work was compared with HEAD."
            self.blockers.append(Blocker(summary, self._where + summary, "Tell the user."))
        for finding in self.assessment.verdict.findings:
            line = f"{self._where}{_summary(finding)} Next: {_next(finding)}"
            if finding.kind in _OUTLAST_A_CONVERSATION:
                self.notices.append(Notice(finding.id, line, once_per_project=True))
            elif self._is_own(finding) and finding.severity == "block":
                self.blockers.append(self._blocker(finding))
            elif self._is_own(finding) or finding.kind == Kind.GATE_ERROR:
                self.notices.append(Notice(finding.id, line))
            else:
                # Not by its id, which would change with each edit that the user makes.
                key = f"{self.root} {finding.kind} {finding.check or finding.reading}"
                text = f"From before this conversation: {line}"
                self.notices.append(Notice(key, text, once_per_project=True))

    def _is_own(self, finding: Finding) -> bool:
        """Tell whether a finding is about work that was done in this conversation."""
        facts = self.assessment.facts
        if finding.kind == Kind.GATE_ERROR:
            files_are_unknown = any(error.source == "files" for error in facts.errors)
            return bool(facts.changes) or files_are_unknown or not self.assessment.base
        if finding.reading:
            readings = [each for each in facts.readings if each.state == finding.reading]
            return any(map(self._was_read_from, readings))
        if finding.kind in CHECK_RESULT_KINDS or finding.kind == Kind.CHECK_FLAKY:
            return finding.check in self.assessment.touched_checks
        return True  # the other kinds come from the agent's changes alone

    def _was_read_from(self, reading: ReadingFacts) -> bool:
        """Tell whether this conversation has been reading a set of documents.

        The client's own file reader counts only for documents that are pinned.
        """
        now = Reading(Path(reading.state)).activity()
        if now is None:
            return False
        then = self._reading_at_start(reading) or ReadingStart(reads=0, credits=0, source="")
        return now.reads != then.reads or (reading.is_pinned and now.credits != then.credits)

    def _reading_at_start(self, reading: ReadingFacts) -> ReadingStart | None:
        conversation = self._place.conversation
        return conversation.start.readings.get(reading.state) if conversation else None

    def _blocker(self, finding: Finding) -> Blocker:
        remedy = self._remedy(finding)
        return Blocker(
            key=finding.id,
            summary=self._where + _summary(finding),
            next=_next(finding),
            remedy=remedy,
            run_advice=self._run_advice(),
            detail=self._detail(finding.check or "", remedy),
            old_failure=finding.check if finding.kind == Kind.CHECK_FAILED_BEFORE else None,
        )

    def _remedy(self, finding: Finding) -> Remedy:
        if finding.kind not in CHECK_RESULT_KINDS or finding.check not in self._checks:
            return "other"
        status = self._checks[finding.check].status
        if status.status == "running":
            return "wait"
        if status.freshness == "stale" or finding.kind in (Kind.CHECK_NOT_RUN, Kind.CHECK_STALE):
            return "run"
        return "fix" if status.status == "failed" else "other"

    def _detail(self, check: str, remedy: Remedy) -> str:
        if remedy == "fix" and (analysis := self._checks[check].analysis):
            return render_analysis(analysis, _FAILURE_BYTES)
        if remedy == "run" and not self._place.error:
            with suppress(ReceiptError):
                return self._memory.uncounted_runs(self.root).get(check, "")
        return ""

    def _run_advice(self) -> str:
        arguments: dict[str, object] = {"stale": True}
        if self._place.conversation and not self._place.is_where_it_began:
            arguments["project"] = str(self.root)
        run = self._place.project.umbrella_command("run", "--stale")
        return f"Run `{run}`, or call {ToolCall('run_checks', arguments)} if you have that tool."

    def _changed_sources(self) -> Iterator[Notice]:
        for reading in self.assessment.facts.readings:
            at_start = self._reading_at_start(reading)
            if at_start and reading.report and str(reading.report.source) != at_start.source:
                text = (
                    f"{self._where}The documents under review were {at_start.source}, "
                    f"and are now {reading.report.source}."
                )
                yield Notice(text, text)

    def _lift_blocks(self, pause: str) -> None:
        """Turn what would block into notices, so that it stays in sight."""
        resume = self._place.project.umbrella_command("resume")
        text = f"{self._where}Receipts is paused, and blocks nothing until `{resume}`."
        unverified = [Notice(each.key, f"Not verified: {each.summary}") for each in self.blockers]
        keys = " ".join(notice.key for notice in unverified)
        self.notices = [Notice(f"{pause} {keys}", text), *unverified, *self.notices]
        self.blockers = []


def _summary(finding: Finding) -> str:
    return f"{finding.kind}: {clip(finding.message, 400)} [id {finding.id}]"


def _next(finding: Finding) -> str:
    return clip(finding.next, 600)


def _changed_worktrees(places: list[Place]) -> Iterator[Notice]:
    """Name the other worktrees in which something happened during the conversation."""
    conversation = places[0].conversation
    if conversation is None:
        return
    repositories = [place.project.repository for place in places]
    judged = {str(repository.top) for repository in repositories if repository}
    if_new = WorktreeState(conversation.start.commit, worktrees.NOTHING_UNCOMMITTED)
    for top, now in worktrees.other_worktrees(places[0].project).items():
        if top not in judged and now != conversation.start.worktrees.get(top, if_new):
            text = (
                f"The worktree {top} changed during this conversation, and this verdict does not "
                f"cover it. Next: {command('umbrella', '--project', top, 'verify')}"
            )
            yield Notice(text, text)
