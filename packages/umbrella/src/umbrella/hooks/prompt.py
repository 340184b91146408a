"""`hook prompt`: a turn begins, so what changed since the last one is not the agent's work."""

from umbrella.clients.base import Answer
from umbrella.conversations import recording
from umbrella.hooks.call import HookCall
from umbrella.hooks.memory import Memory
from umbrella.hooks.start import record_conversation
from umbrella.hooks.stop.wording import BLOCK_MARK


def answer(call: HookCall) -> Answer:
    """Take in the user's edits, and start counting blocks afresh."""
    event = call.event
    # Some clients pass our own block on as a prompt.
    is_new_turn = event.is_from_user and BLOCK_MARK not in event.prompt
    for place in record_conversation(call):
        if place.conversation is None:
            continue
        if is_new_turn:
            recording.begin_turn(place.conversation)
            Memory(place.store, call).begin_turn()
        else:
            place.conversation.continue_turn()
    return {}
