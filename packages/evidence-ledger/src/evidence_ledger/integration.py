"""What the umbrella uses beyond the public API. Importing this does not load the ledger."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from evidence_ledger.location import configured_path

if TYPE_CHECKING:
    from evidence_ledger.models import Entry

__all__ = ["Briefing", "briefing", "configured_path", "entry_details", "exists"]


class Briefing(NamedTuple):
    """Where a repository's investigations stand. Each list starts with its latest entry."""

    open_hypotheses: "list[Entry]"
    dead_ends: "list[Entry]"
    conclusions: "list[Entry]"


def exists() -> bool:
    """Return whether the configured ledger has been created. A broken link counts."""
    return os.path.lexists(configured_path())


def briefing(project: Path, limit: int = 5) -> Briefing:
    """Return at most `limit` entries of each kind from the repository around `project`."""
    if not exists():
        return Briefing([], [], [])
    from evidence_ledger.service import Ledger

    entries = Ledger(configured_path(), project=project).project_entries()[::-1]
    return Briefing(
        [entry for entry in entries if entry.is_open][:limit],
        [entry for entry in entries if entry.type == "rejected"][:limit],
        [entry for entry in entries if entry.is_root_cause][:limit],
    )


def entry_details(entry: "Entry") -> list[str]:
    """Return what a reader must know of an entry besides its text, as unescaped lines."""
    from evidence_ledger.render import details

    return details(entry)
