"""Stored proofs. Each is kept under a digest of all that it depends on, so none goes stale."""

import json

from receipt_core.db import Database
from receipt_core.state import UMBRELLA_FOLDER
from umbrella.project.root import Project
from umbrella.proof.models import CheckProof

_KEPT = 200
_VERSION_1 = (
    """CREATE TABLE proofs (
        number INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL UNIQUE, record TEXT NOT NULL
    )""",
)


class ProofStore:
    """The proofs that have been made in one worktree."""

    def __init__(self, project: Project) -> None:
        self._database = Database(project.root / UMBRELLA_FOLDER / "proofs.sqlite3", [_VERSION_1])

    def get(self, key: str) -> CheckProof | None:
        """Return the proof about this content, if one was made."""
        if not self._database.exists():
            return None
        with self._database.read() as connection:
            row = connection.execute("SELECT record FROM proofs WHERE key = ?", [key]).fetchone()
        return CheckProof.from_stored(json.loads(row["record"])) if row else None

    def put(self, key: str, proof: CheckProof) -> None:
        """Store a proof, and forget the oldest."""
        with self._database.write() as connection:
            record = json.dumps(proof.to_stored())
            row = connection.execute("REPLACE INTO proofs VALUES (NULL, ?, ?)", [key, record])
            connection.execute("DELETE FROM proofs WHERE number <= ? - ?", [row.lastrowid, _KEPT])
