"""`hook start`: record, once, what a conversation began with."""

from contextlib import suppress
from pathlib import Path

from failure_lens.integration import Checks, load_policy, read_policy
from receipt_core.budget import Json
from receipt_core.errors import ReceiptError
from receipt_core.tree import Snapshot
from receipt_core.tree.commit import Commit, head
from umbrella.clients.base import Client
from umbrella.conversations import lookup as conversation
from umbrella.conversations import worktrees
from umbrella.conversations.store import StartState
from umbrella.hooks.payload import Payload
from umbrella.project.config import CONFIG_NAME
from umbrella.project.root import Project
from umbrella.testdiff.testfiles import find_tests, is_test_file


def answer(said: Payload, client: Client) -> Json:
    for project in conversation.projects_of(said):
        known = conversation.find(said, project)
        is_new = not known or (len(said.folders) > 1 and known[1].root != str(project.root))
        if said.conversation and is_new:
            _record(project, said.conversation)
    return {}


def _record(project: Project, name: str) -> None:
    settings, policy = dict[str, str](), None
    with suppress(ReceiptError):
        settings.update([saved] if (saved := read_policy(project.root)) else [])
        policy = load_policy(project.root)
    with suppress(ReceiptError):
        settings.update({} if (text := project.config_text()) is None else {CONFIG_NAME: text})
    reviews = activity(project.current_scope_state())
    if not settings and not reviews:
        return  # hooks may be set up for all of a user's folders, and most are none of our business
    commit = head(project.root)
    tree = Checks(project.root, policy).tree if settings else Snapshot({})
    tests = set(filter(is_test_file, tree.files))
    tests -= Commit(project.root, commit).unchanged(tests) if commit else set()
    uncommitted = {path: find_tests(path, (project.root / path).read_bytes()) for path in tests}
    beginning = StartState(
        str(project.root),
        commit,
        tree.digest,
        settings,
        uncommitted,
        reviews,
        worktrees.others(project),
    )
    conversation.store_of(project).begin(name, beginning, tree)
    if policy:
        Checks(project.root, policy).keep_base(tree.files)


def activity(state: Path) -> dict[str, tuple[int, int, str]]:
    """The counters and the source of a review, by its state folder, if it has been scanned."""
    if not state.is_dir():
        return {}
    from scope_receipt.errors import NotScanned
    from scope_receipt.storage.store import CoverageStore

    with suppress(NotScanned), CoverageStore(state).read() as stored:
        return {str(state): (*stored.activity(), str(stored.review.source))}
    return {}
