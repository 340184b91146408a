"""The work under judgement: the project's files now, against its base."""

from collections.abc import Iterable
from functools import cached_property

from failure_lens.integration import Checks, PastFailure
from receipt_core.tree import Change, Snapshot
from umbrella.gate.baseline import Base
from umbrella.gate.policy import EffectivePolicy
from umbrella.project.root import Project
from umbrella.testdiff.changeset import ChangeSet


class Work:
    """One view of the present, which every source of facts shares.

    With `only_run`, no other stored run counts towards a check's status.
    """

    def __init__(
        self,
        project: Project,
        base: Base | None,
        rules: EffectivePolicy,
        only_run: str | None = None,
    ) -> None:
        self.project = project
        self.base = base
        self.rules = rules
        self.checks = Checks(project.root, rules.policy, only_run)

    @property
    def tree(self) -> Snapshot:
        """The project's files now."""
        return self.checks.tree

    @property
    def has_policy(self) -> bool:
        """Whether there is or was a policy. Without one, no file needs to be looked at."""
        return bool(self.rules.policy or self.rules.base_policy)

    @cached_property
    def changes(self) -> list[Change]:
        """What differs from the base."""
        if self.base is None or not self.has_policy:
            return []
        return self.base.changes(self.tree)

    @cached_property
    def base_files(self) -> dict[str, str]:
        """The fingerprints that the tree would have with the work undone."""
        files = dict(self.tree.files)
        for change in self.changes:
            if change.before is None:
                files.pop(change.path, None)
            else:
                files[change.path] = change.before
        return files

    @cached_property
    def changeset(self) -> ChangeSet:
        """The changed files, with their content before and after."""
        stored_tests = self.base.stored_tests if self.base else {}
        return ChangeSet(self.project.root, self.changes, self.read_before, stored_tests)

    @cached_property
    def failures(self) -> list[PastFailure]:
        """The tests that failed in any stored run, even where only one run is trusted."""
        return self.checks.failures()

    def touched_checks(self) -> frozenset[str]:
        """Name the checks whose inputs or definition differ from the base's."""
        return frozenset(self.rules.new_or_edited_checks() | self.checks.affected_by(self.changes))

    def read_before(self, paths: Iterable[str]) -> dict[str, bytes]:
        """Return the base's content of these files, leaving out any that it lacks."""
        return self.base.read(paths) if self.base else {}
