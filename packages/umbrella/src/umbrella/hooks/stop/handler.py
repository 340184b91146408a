"""The stop hook, from the event to the answer."""

import os
from contextlib import suppress
from pathlib import Path

from receipt_core.errors import ReceiptError
from umbrella.clients.base import Answer
from umbrella.clients.events import Event
from umbrella.conversations.conversation import load_checks
from umbrella.conversations.store import ConversationStore
from umbrella.hooks.call import HookCall
from umbrella.hooks.memory import Memory
from umbrella.hooks.places import Place, all_places, current_places
from umbrella.hooks.read import confirm_reads
from umbrella.hooks.stop import wording
from umbrella.hooks.stop.decision import Decision, decide
from umbrella.hooks.stop.outcome import Review
from umbrella.hooks.stop.review import review_work


def answer(call: HookCall) -> Answer:
    """Block the agent, or let it stop and tell the user what there is to know."""
    event = call.event
    places = _subagents_worktree(event) if event.subagent else all_places(event)
    with suppress(ReceiptError):  # the gate reports a damaged store itself
        confirm_reads(call)
    if event.is_interrupted or event.is_planning:
        _end_turn(places, review=None)
        return {}

    review = review_work(places, call)
    if review is None:
        _require_folders(event)
        return {}

    decision = _decide_and_remember(places[0], review, call)
    if decision.blocks:
        _continue_turn(places)
        return call.client.block(decision.message)
    _end_turn(places, review)
    return call.client.tell(decision.message) if decision.message else {}


def _subagents_worktree(event: Event) -> list[Place]:
    """Return a subagent's own worktree. Work that it did elsewhere is judged as its parent's."""
    place = current_places(event)[0]
    repository = place.project.repository
    if repository is None or repository.top == repository.main or place.is_where_it_began:
        return []
    if event.parent_folder and Path(event.parent_folder).resolve().is_relative_to(repository.top):
        return []
    return [place]


def _require_folders(event: Event) -> None:
    """Raise if there was nothing to judge because the agent's folder has been deleted."""
    for folder in event.folders:
        if not os.path.isdir(folder):
            raise ReceiptError(f"There is no folder {folder}.")


def _decide_and_remember(place: Place, review: Review, call: HookCall) -> Decision:
    """Decide, and count the block. Without a count, the agent could be blocked for ever."""
    spare = ConversationStore(place.project.private_state / "spare")
    for store in (place.store, spare):
        try:
            return _decide_with(Memory(store, call), place.project.root, review, call.event)
        except ReceiptError as error:
            cause = str(error)
    return Decision(blocks=False, message=wording.cannot_block(review, cause))


def _decide_with(memory: Memory, root: Path, review: Review, event: Event) -> Decision:
    state = memory.stop_state()
    mentioned = memory.mentioned(root)
    decision, next_state = decide(review, event, state, mentioned)
    if next_state != state:
        memory.save_stop_state(next_state)
    standing = {notice.key for notice in review.notices if notice.once_per_project}
    # A subagent's stop is not shown to the user, who has yet to hear of these.
    if not decision.blocks and not event.subagent and standing != mentioned:
        memory.save_mentioned(root, standing)
    return decision


def _continue_turn(places: list[Place]) -> None:
    for place in places:
        if place.conversation and place.is_where_it_began:
            with suppress(ReceiptError):
                place.conversation.continue_turn()


def _end_turn(places: list[Place], review: Review | None) -> None:
    """Record how the agent leaves its projects. If that fails, later edits count as its own."""
    for place in places:
        if place.conversation and place.is_where_it_began and place.conversation.start.settings:
            with suppress(ReceiptError):
                tree = review.trees.get(place.project.root) if review else None
                place.conversation.end_turn(place.project, tree or load_checks(place.project).tree)
