"""Plugging the components into each other, which they cannot do themselves."""

from pathlib import Path
from typing import TYPE_CHECKING

from receipt_core.citations import Resolver
from receipt_core.git import counterpart, find_repository
from umbrella.project.root import Project

if TYPE_CHECKING:
    from evidence_ledger import Ledger


def resolvers(project: Project) -> list[Resolver]:
    """For `run:` and `read:` citations."""
    from failure_lens.runs.resolver import RunResolver
    from scope_receipt.report.resolver import ReadResolver

    def scope_state(root: Path) -> Path:
        there = Project(counterpart(project.start, root))
        return there.current_scope_state()

    return [RunResolver(project.start), ReadResolver(scope_state)]


def ledger_root(project: Project) -> Path:
    repository = find_repository(project.root)
    return repository.top if repository else project.root


def ledger(project: Project) -> "Ledger":
    from evidence_ledger import Ledger
    from evidence_ledger.location import configured_path

    return Ledger(
        configured_path(),
        project=ledger_root(project),
        resolvers=resolvers(project),
        cwd=project.start,
    )
