"""What a scan found."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from receipt_core.budget import Json


class Scope(NamedTuple):
    """What a scan was asked to cover."""

    source: Path
    excludes: tuple[str, ...]


class Skipped(NamedTuple):
    """A link, a generated folder or clutter, which no scan takes in."""

    path: str
    reason: str

    def to_dict(self) -> Json:
        """Return the path and the reason as JSON."""
        return {"path": self.path, "reason": self.reason}


@dataclass(frozen=True)
class InventoryFile:
    """One document: a file, a member of an archive, or an attachment."""

    path: str
    kind: str  # "unsupported" for a file that cannot be read
    bytes: int
    sha256: str  # empty for a file that could not be opened or is past a limit
    units: int
    unit_name: str
    issue: str | None
    estimated_tokens: int = 0

    def to_dict(self) -> Json:
        """Return the file as JSON."""
        return {
            "path": self.path,
            "kind": self.kind,
            "bytes": self.bytes,
            "sha256": self.sha256,
            "units": self.units,
            "unit_name": self.unit_name,
            "issue": self.issue,
            "estimated_tokens": self.estimated_tokens,
        }


class Listable(Protocol):
    """A scan's own record of a document."""

    def to_inventory_file(self) -> InventoryFile:
        """Return the part of the record that callers see."""


@dataclass(frozen=True)
class Inventory:
    """The documents of a scan, and what it left out."""

    run_id: str
    files: tuple[InventoryFile, ...]
    excluded: tuple[str, ...]
    skipped: tuple[Skipped, ...]

    @classmethod
    def of(
        cls,
        run_id: str,
        entries: Iterable[Listable],
        excluded: tuple[str, ...],
        skipped: tuple[Skipped, ...],
    ) -> "Inventory":
        """Build an inventory from a scan's records."""
        files = tuple(entry.to_inventory_file() for entry in entries)
        return cls(run_id, files, excluded, skipped)

    @property
    def estimated_tokens(self) -> int:
        """Roughly how many tokens it takes a model to read all the files."""
        return sum(file.estimated_tokens for file in self.files)

    def to_dict(self) -> Json:
        """Return the inventory as JSON."""
        return {
            "run_id": self.run_id,
            "estimated_tokens": self.estimated_tokens,
            "files": [file.to_dict() for file in self.files],
            "excluded": list(self.excluded),
            "skipped": [skipped.to_dict() for skipped in self.skipped],
        }
