"""The findings that a person has accepted on this machine."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

from receipt_core.db import Database
from umbrella.models import Finding
from umbrella.project.root import Project

_VERSION_1 = (
    """CREATE TABLE acceptances (
        id TEXT PRIMARY KEY, kind TEXT NOT NULL, reason TEXT NOT NULL, accepted_at TEXT NOT NULL
    )""",
)


class Acceptance(NamedTuple):
    """A person's word that one finding may stand."""

    id: str  # of the finding
    kind: str
    reason: str
    accepted_at: str


class AcceptanceStore:
    """Acceptances, kept outside the tree so that a pull request cannot bring its own."""

    def __init__(self, project: Project) -> None:
        self._database = Database(project.private_state / "acceptances.sqlite3", [_VERSION_1])

    def all(self) -> list[Acceptance]:
        """List every acceptance, the earliest first."""
        if not self._database.exists():
            return []
        with self._database.read() as connection:
            rows = connection.execute(
                "SELECT id, kind, reason, accepted_at FROM acceptances ORDER BY accepted_at"
            )
            return [
                Acceptance(row["id"], row["kind"], row["reason"], row["accepted_at"])
                for row in rows
            ]

    def add(self, findings: Iterable[Finding], reason: str) -> None:
        """Record that these findings are accepted."""
        now = datetime.now(UTC).isoformat(timespec="seconds")
        rows = [(finding.id, str(finding.kind), reason, now) for finding in findings]
        with self._database.write() as connection:
            connection.executemany("REPLACE INTO acceptances VALUES (?, ?, ?, ?)", rows)
