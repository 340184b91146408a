"""Where conversations are stored, and finding one from wherever the agent now stands."""

from collections.abc import Iterator
from pathlib import Path

from receipt_core.state import UMBRELLA_FOLDER
from umbrella.conversations.conversation import Conversation
from umbrella.conversations.store import ConversationStore
from umbrella.project.root import Project, private_state_of


def store_of(project: Project) -> ConversationStore:
    """Return the store in which the project's new conversations are recorded."""
    return ConversationStore(project.private_state)


def find(
    conversation_id: str, project: Project, launch_folder: Path | None = None
) -> Conversation | None:
    """Find a conversation that began in this project, above it, or where the client was started."""
    for store in _stores_around(project, launch_folder):
        start = store.start_state(conversation_id)
        if start:
            return Conversation(conversation_id, store, start)
    return None


def latest(project: Project) -> Conversation | None:
    """Return the project's most recently active conversation, or else that of another worktree."""
    elsewhere = None
    for store in _stores_of(project):
        for conversation_id, start in store.conversations():
            conversation = Conversation(conversation_id, store, start)
            if conversation.root == project.root:
                return conversation
            elsewhere = elsewhere or conversation
    return elsewhere


def _stores_around(project: Project, launch_folder: Path | None) -> Iterator[ConversationStore]:
    yield from _stores_of(project)
    # The policy that made one of these folders a project may have been deleted since.
    for folder in (project.start, *project.start.parents):
        yield ConversationStore(private_state_of(folder))
        yield ConversationStore(folder / UMBRELLA_FOLDER)
    if launch_folder:
        yield from _stores_of(Project(launch_folder, here=launch_folder))


def _stores_of(project: Project) -> list[ConversationStore]:
    """Return the project's store, and the one that the first release kept in the main worktree."""
    return [store_of(project), ConversationStore(project.main_root / UMBRELLA_FOLDER)]
