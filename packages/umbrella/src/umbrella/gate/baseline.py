"""What work is compared with: a commit, or the state that a conversation began with."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Protocol

from failure_lens.policy.parsing import POLICY_NAMES
from receipt_core.commands import command
from receipt_core.errors import ReceiptError
from receipt_core.text import decode_settings
from receipt_core.tree import Change, Snapshot, changes
from receipt_core.tree.commit import Commit
from umbrella.conversations.store import ConversationStore, StartState
from umbrella.project.config import CONFIG_NAME
from umbrella.project.root import Project
from umbrella.testdiff.testfiles import Test, find_tests, is_test_file

SETTINGS = (*POLICY_NAMES, CONFIG_NAME)


class Base(Protocol):
    @property
    def settings(self) -> Mapping[str, str]:
        """The text of those of `SETTINGS` that it has."""

    def files(self, tree: Snapshot) -> Mapping[str, str]: ...

    def changes(self, tree: Snapshot) -> list[Change]: ...

    def changed_tests(self, tree: Snapshot) -> tuple[list[str], list[Test]]:
        """The test files that differ from the tree's, and the tests that they had."""

    def restore(self, name: str) -> str:
        """The command that puts a file back."""


class CommitBase:
    def __init__(self, project: Project, commit: str) -> None:
        self._project, self._commit = project, Commit(project.root, commit)
        self._files: Mapping[str, str] | None = None

    @cached_property
    def settings(self) -> Mapping[str, str]:
        texts = {}
        for name, data in self._commit.read(SETTINGS).items():
            try:
                texts[name] = decode_settings(data, name)
            except ReceiptError:
                continue  # broken already, so there is nothing to weaken
        return texts

    def files(self, tree: Snapshot) -> Mapping[str, str]:
        self._files = self._files or self._commit.manifest(tree.files)
        return self._files

    def changes(self, tree: Snapshot) -> list[Change]:
        return changes(self.files(tree), tree.files)

    def changed_tests(self, tree: Snapshot) -> tuple[list[str], list[Test]]:
        paths = set(filter(is_test_file, [*self._commit.entries, *tree.files]))
        changed = sorted(paths - self._commit.unchanged(paths))
        return changed, self.tests(changed)

    def tests(self, paths: Iterable[str]) -> list[Test]:
        return [
            test
            for path, data in self._commit.read(paths).items()
            for test in find_tests(path, data)
        ]

    def restore(self, name: str) -> str:
        if name not in self._commit.entries:
            return command("rm", self._project.path(name))
        return self._project.git("restore", f"--source={self._commit.id[:12]}", "--", name)


class ConversationBase:
    def __init__(self, project: Project, store: ConversationStore, beginning: StartState) -> None:
        self._project, self._store, self._beginning = project, store, beginning
        self._committed = CommitBase(project, beginning.commit) if beginning.commit else None

    @property
    def settings(self) -> Mapping[str, str]:
        return self._beginning.settings

    def files(self, tree: Snapshot) -> Mapping[str, str]:
        return self._store.tree(self._beginning.tree).files

    def changes(self, tree: Snapshot) -> list[Change]:
        return self._store.changes(self._beginning.tree, tree)

    def changed_tests(self, tree: Snapshot) -> tuple[list[str], list[Test]]:
        changed, kept = (
            [c for c in self.changes(tree) if is_test_file(c.path)],
            self._beginning.uncommitted_tests,
        )
        tests = [Test._make(test) for change in changed for test in kept.get(change.path, ())]
        if self._committed and (
            committed := [c.path for c in changed if c.before and c.path not in kept]
        ):
            tests += self._committed.tests(committed)
        return [change.path for change in changed], tests

    def restore(self, name: str) -> str:
        if name in self.settings and not (
            self._committed and self._committed.settings.get(name) == self.settings[name]
        ):
            return command(
                "cp", self._store.copy_of(name, self.settings[name]), self._project.path(name)
            )
        if name in SETTINGS and name not in self.settings:
            return command("rm", self._project.path(name))
        if self._committed and name not in self._beginning.uncommitted_tests:
            return self._committed.restore(name)
        return f"Put it back in {name} by hand: that version was never committed"
