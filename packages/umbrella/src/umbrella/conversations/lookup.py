"""Finding a conversation's record from wherever the agent now stands."""

import os
from collections.abc import Iterator
from pathlib import Path

from umbrella.conversations.store import ConversationStore, StartState
from umbrella.hooks.payload import Payload
from umbrella.project.root import STATE, Project


def store_of(project: Project) -> ConversationStore:
    """In the main worktree, so that it is found from all of them."""
    return ConversationStore(project.main_root / STATE)


def projects_of(said: Payload) -> list[Project]:
    found = (Project(folder, here=said.folders[0]) for folder in said.folders)
    return list({project.root: project for project in found}.values())


def find(said: Payload, project: Project) -> tuple[ConversationStore, StartState] | None:
    for store in _stores(project) if said.conversation else ():
        if beginning := store.beginning(said.conversation or ""):
            return store, beginning
    return None


def launch_folder() -> Path | None:
    """Where Claude Code was started, which the agent may have left."""
    named = os.environ.get("CLAUDE_PROJECT_DIR")
    return Path(named) if named and os.path.isdir(named) else None


def _stores(project: Project) -> Iterator[ConversationStore]:
    yield store_of(project)
    yield from (ConversationStore(folder / STATE) for folder in project.main_root.parents)
    if launched := launch_folder():
        yield store_of(Project(launched))
