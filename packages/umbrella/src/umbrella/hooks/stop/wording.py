"""What the stop hook says to the agent, and to the user."""

from collections.abc import Sequence

from receipt_core.budget import clip
from receipt_core.text import join_some, one_line, printable
from umbrella.hooks.stop.outcome import Blocker, Notice, Review
from umbrella.models import Finding

BLOCK_MARK = "Receipts: not done yet."
NOTHING_BLOCKS = "Receipts:"
ADMITTED = "Receipts: the agent stopped, and says that its work is NOT verified:"
STILL_UNVERIFIED = "Receipts: the agent's earlier work is still NOT verified:"

_MAX_LINES = 6
_MAX_FAILURES_SHOWN = 2

_WAY_OUT = (
    "Then finish again. If you cannot put this right, or the user asked for it to be so, "
    'tell them in your final message, on a line that starts "Not verified:".'
)
_LAST_WAY_OUT = (
    "This is the last time that you are sent back. Unless all of this is put right, your final "
    'message MUST have a line that starts "Not verified:" and says what fails or was not run. '
    "Do not say that the work is done."
)
_OVERRULE = "If that is as you want it: umbrella accept ID --reason TEXT"


def summary(finding: Finding) -> str:
    """Give a finding's kind, its message, and the id by which a person can accept it."""
    return f"{finding.kind}: {clip(finding.message, 400)} [id {finding.id}]"


def next_step(finding: Finding) -> str:
    """Give a finding's own advice."""
    return clip(finding.next, 600)


def block(blockers: Sequence[Blocker], *, is_last: bool) -> str:
    """Write the reason for a block: what to do, then the findings, then the honest way out."""
    lines = [" ".join([BLOCK_MARK, *_instructions(blockers)])]
    failures_shown = 0
    for blocker in blockers[:_MAX_LINES]:
        line = blocker.summary
        if blocker.remedy == "follow":
            line += f" Next: {blocker.advice}"
        elif blocker.remedy == "run" and blocker.detail:
            line += f" {blocker.detail}"
        lines.append(f"- {one_line(line)}")
        if blocker.remedy == "fix" and failures_shown < _MAX_FAILURES_SHOWN:
            failures_shown += 1
            lines += [f"    {each}" for each in printable(blocker.detail).splitlines()]
    lines += _count_of_the_rest(len(blockers))
    lines.append(_LAST_WAY_OUT if is_last else _WAY_OUT)
    return "\n".join(lines)


def for_user(heading: str, unverified: Sequence[Blocker], notices: Sequence[Notice]) -> str:
    """Write the message for the user, or return "" if there is nothing to say."""
    notice_lines = _bullets([notice.text for notice in notices])
    if unverified:
        findings = _bullets([blocker.summary for blocker in unverified])
        return "\n".join([heading, *findings, _OVERRULE, *notice_lines])
    if len(notices) == 1:
        return f"{NOTHING_BLOCKS} {one_line(notices[0].text)}"
    if notices:
        return "\n".join([NOTHING_BLOCKS, *notice_lines])
    return ""


def gave_up(blocks: int) -> str:
    """Write the heading for an agent that neither put its work right nor admitted that."""
    return f"Receipts let the agent stop after {blocks} blocks. Its work is NOT verified:"


def old_failures(checks: Sequence[str]) -> str:
    """Write the one line about failures that the agent did not cause."""
    return f"Still failing, as before this conversation: {join_some(checks, _MAX_LINES)}."


def cannot_block(review: Review, cause: str) -> str:
    """Write the message for when the hook cannot count its blocks, and so must not block."""
    heading = "Receipts could not hold the agent back, and its work is NOT verified:"
    return for_user(heading, review.blockers, [Notice(cause, cause), *review.notices])


def _instructions(blockers: Sequence[Blocker]) -> list[str]:
    remedies = {blocker.remedy for blocker in blockers}
    instructions = []
    if "fix" in remedies:
        instructions.append("Fix the failure below.")
    if "follow" in remedies:
        instructions.append('Do what "Next" says below.')
    if "wait" in remedies:
        instructions.append("Wait for the check that is still running, and look at its result.")
    run_advice = [blocker.advice for blocker in blockers if blocker.remedy == "run"]
    return [*instructions, *map(one_line, dict.fromkeys(run_advice))]


def _bullets(lines: Sequence[str]) -> list[str]:
    bullets = [f"- {one_line(line)}" for line in lines[:_MAX_LINES]]
    return bullets + _count_of_the_rest(len(lines))


def _count_of_the_rest(total: int) -> list[str]:
    if total <= _MAX_LINES:
        return []
    return [f"- and {total - _MAX_LINES} more: see `umbrella verify`"]
