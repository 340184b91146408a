"""Whether to block the agent or to let it go. Nothing here touches the disk."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from receipt_core.digest import digest
from umbrella.clients.events import Event
from umbrella.conversations.records import StopState
from umbrella.hooks.stop import wording
from umbrella.hooks.stop.outcome import Blocker, Notice, Review

MAX_BLOCKS = 3
_REMEMBERED_NOTICES = 200

# Markdown may put a bullet, a number, a heading or emphasis around it.
_ADMISSION = r"(?im)^(?:[^\w\n]|[_\d])*+not verified[*_`]*:"


class Decision(NamedTuple):
    """The stop hook's answer, before a client's format is chosen."""

    blocks: bool
    message: str  # for the agent if it blocks, and otherwise for the user


def decide(
    review: Review, event: Event, state: StopState, mentioned: Collection[str]
) -> tuple[Decision, StopState]:
    """Return the decision, and the state to remember.

    `mentioned` has the keys of the notices that the user has had in any conversation.
    """
    # A failure that the base has too blocks only once in a conversation.
    tolerated = [each for each in review.blockers if each.old_failure in state.old_failures]
    blockers = [each for each in review.blockers if each not in tolerated]
    notices = [*_about_old_failures(tolerated), *review.notices]
    notices = [each for each in notices if not (each.once_per_project and each.key in mentioned)]

    if not blockers:
        return _let_go(wording.NOTHING_BLOCKS, [], notices, state._replace(released_at=None))
    if state.released_at == review.work_digest:
        # The agent has left with this very work before, and has only talked since.
        unheard = [each for each in blockers if _short(each.key) not in state.notified]
        return _let_go(wording.STILL_UNVERIFIED, unheard, notices, state)

    released = state._replace(released_at=review.work_digest)
    if state.blocks and _admits(event, state):
        return _let_go(wording.ADMITTED, blockers, notices, released)
    if state.blocks >= MAX_BLOCKS:
        return _let_go(wording.gave_up(MAX_BLOCKS), blockers, notices, released)
    return _block(blockers, event, state)


def _block(blockers: list[Blocker], event: Event, state: StopState) -> tuple[Decision, StopState]:
    old_failures = [each.old_failure for each in blockers if each.old_failure]
    next_state = state._replace(
        blocks=state.blocks + 1,
        released_at=None,
        old_failures=[*state.old_failures, *old_failures],
        message_length=len(event.final_message),
        message_digest=digest(event.final_message),
    )
    reason = wording.block(blockers, is_last=next_state.blocks == MAX_BLOCKS)
    return Decision(blocks=True, message=reason), next_state


def _let_go(
    heading: str, unverified: Sequence[Blocker], notices: Sequence[Notice], state: StopState
) -> tuple[Decision, StopState]:
    news = [notice for notice in notices if _short(notice.key) not in state.notified]
    next_state = state._replace(blocks=0)
    if unverified or news:
        keys = [_short(each.key) for each in unverified] + [_short(each.key) for each in news]
        next_state = next_state._replace(notified=[*state.notified, *keys][-_REMEMBERED_NOTICES:])
    return Decision(blocks=False, message=wording.for_user(heading, unverified, news)), next_state


def _admits(event: Event, state: StopState) -> bool:
    """Tell whether the agent's latest message says that its work is not verified."""
    message = event.final_message
    earlier = message[: state.message_length]
    if event.repeats_earlier_messages and digest(earlier) == state.message_digest:
        message = message.removeprefix(earlier)
    return re.search(_ADMISSION, message) is not None


def _about_old_failures(tolerated: Sequence[Blocker]) -> list[Notice]:
    if not tolerated:
        return []
    checks = [each.old_failure for each in tolerated if each.old_failure]
    key = " ".join(each.key for each in tolerated)
    return [Notice(key, wording.old_failures(checks))]


def _short(key: str) -> str:
    return digest(key)[:12]
