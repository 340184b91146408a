"""Where conversations are stored, and finding one from wherever the agent now stands."""

from collections.abc import Iterator
from pathlib import Path

from receipt_core.git import find_repository
from receipt_core.state import UMBRELLA_FOLDER
from umbrella.conversations.conversation import Conversation
from umbrella.conversations.store import ConversationStore
from umbrella.project.root import Project

_IN_GIT_FOLDER = "receipts"


def store_of(project: Project) -> ConversationStore:
    """Return the store in which the project's new conversations are recorded."""
    return _stores_at(project.root, project.main_root)[0]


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
    for store in _stores_at(project.root, project.main_root):
        for conversation_id, start in store.conversations():
            conversation = Conversation(conversation_id, store, start)
            if conversation.root == project.root:
                return conversation
            elsewhere = elsewhere or conversation
    return elsewhere


def _stores_around(project: Project, launch_folder: Path | None) -> Iterator[ConversationStore]:
    yield from _stores_at(project.root, project.main_root)
    for folder in project.main_root.parents:
        yield from _stores_at(folder, folder)
    if launch_folder:
        launched = Project(launch_folder)
        yield from _stores_at(launched.root, launched.main_root)


def _stores_at(root: Path, main_root: Path) -> list[ConversationStore]:
    """Return the stores that a project can have, the preferred one first.

    All worktrees share the git folder, and `git clean` does not reach it. The other place serves
    projects outside git, and holds what the first release stored.
    """
    in_project = ConversationStore(main_root / UMBRELLA_FOLDER)
    repository = find_repository(root)
    if repository is None:
        return [in_project]
    folder = repository.common / _IN_GIT_FOLDER / root.relative_to(repository.top)
    return [ConversationStore(folder), in_project]
