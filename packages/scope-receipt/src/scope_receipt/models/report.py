"""How far a review has come."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from receipt_core import ranges
from receipt_core.budget import Json
from receipt_core.ranges import Range
from scope_receipt.models.inventory import Skipped
from scope_receipt.models.reading import Channel, Kind

_DESCRIBED_RANGES = 6


class Waiver(NamedTuple):
    """A file that a person excused from being read."""

    path: str
    reason: str

    def to_dict(self) -> Json:
        """Return the path and the reason as JSON."""
        return {"path": self.path, "reason": self.reason}


class Dropped(NamedTuple):
    """A document that left the scan before it was read."""

    path: str
    reason: str  # "removed", "excluded" or "skipped"

    def to_dict(self) -> Json:
        """Return the path and the reason as JSON."""
        return {"path": self.path, "reason": self.reason}


@dataclass(frozen=True)
class FileReport:
    """How much of one document has been read."""

    path: str
    kind: str
    units: int
    visited_units: int
    complete: bool
    changed: bool
    unit_name: str
    missing_ranges: tuple[Range, ...]
    issue: str | None
    waived: bool
    channels: tuple[Channel, ...]
    kinds: tuple[Kind, ...]
    figures_not_inspected: int
    sha256: str = ""  # of the file as it was scanned
    estimated_tokens: int = 0
    ocr_ranges: tuple[Range, ...] = ()  # lines or pages whose reading rests on OCR
    figure_places: tuple[str, ...] = ()  # where the figures are that were not inspected

    def to_dict(self) -> Json:
        """Return the row as JSON. `ocr_ranges` and `figure_places` are there only if they apply."""
        data: Json = {
            "path": self.path,
            "kind": self.kind,
            "units": self.units,
            "visited_units": self.visited_units,
            "complete": self.complete,
            "changed": self.changed,
            "unit_name": self.unit_name,
            "missing_ranges": [list(span) for span in self.missing_ranges],
            "issue": self.issue,
            "waived": self.waived,
            "channels": list(self.channels),
            "kinds": list(self.kinds),
            "figures_not_inspected": self.figures_not_inspected,
            "sha256": self.sha256,
            "estimated_tokens": self.estimated_tokens,
        }
        if self.ocr_ranges:
            data["ocr_ranges"] = [list(span) for span in self.ocr_ranges]
        if self.figure_places:
            data["figure_places"] = list(self.figure_places)
        return data

    @property
    def blocks(self) -> bool:
        """Whether this file keeps the report from being COMPLETE."""
        return not (self.complete or self.waived)

    def describe(self) -> str:
        """Say in a few words how the file stands."""
        if self.changed:
            return "changed or removed since the scan"
        if self.complete:
            return "read"
        sentences = []
        if self.missing_ranges:
            unread = ranges.show(self.missing_ranges[:_DESCRIBED_RANGES])
            if len(self.missing_ranges) > _DESCRIBED_RANGES:
                unread += " and more"
            sentences.append(f"unread {self.unit_name}: {unread}")
        if self.issue:
            sentences.append(self.issue)
        return ". ".join(sentences)


@dataclass(frozen=True)
class Report:
    """What has been read, held against the source as it is now."""

    run_id: str
    status: Literal["COMPLETE", "INCOMPLETE"]
    scope: str
    file_count: int
    covered_files: int
    readable_files: int
    total_units: int
    covered_units: int
    figures_not_inspected: int
    channels: tuple[Channel, ...]
    kinds: tuple[Kind, ...]
    first_read_at: str | None
    last_read_at: str | None
    inventory_error: str | None
    files: tuple[FileReport, ...]
    added_files: tuple[str, ...]
    removed_files: tuple[str, ...]
    excluded: tuple[str, ...]
    waived: tuple[Waiver, ...]
    skipped: tuple[Skipped, ...]
    # These three are for library callers only: agents are not told where the source is.
    source: Path
    excludes: tuple[str, ...]
    next: str | None  # the command that moves an incomplete review on
    dropped: tuple[Dropped, ...] = ()
    estimated_tokens: int = 0  # of all the files, read or not
    scanned_at: str | None = None
    diff: str | None = None  # the range as it was given, if the scope is a change
    commits: str | None = None  # what that range stands for now, as `BASE..HEAD`
    encodings: tuple[str, ...] = ()  # that the user named

    def to_dict(self) -> Json:
        """Return the report as JSON. `diff` and `commits` are there only for a change."""
        data: Json = {
            "run_id": self.run_id,
            "status": self.status,
            "scope": self.scope,
            "file_count": self.file_count,
            "covered_files": self.covered_files,
            "readable_files": self.readable_files,
            "total_units": self.total_units,
            "covered_units": self.covered_units,
            "estimated_tokens": self.estimated_tokens,
            "figures_not_inspected": self.figures_not_inspected,
            "channels": list(self.channels),
            "kinds": list(self.kinds),
            "first_read_at": self.first_read_at,
            "last_read_at": self.last_read_at,
            "inventory_error": self.inventory_error,
            "files": [file.to_dict() for file in self.files],
            "added_files": list(self.added_files),
            "removed_files": list(self.removed_files),
            "excluded": list(self.excluded),
            "waived": [waiver.to_dict() for waiver in self.waived],
            "skipped": [skipped.to_dict() for skipped in self.skipped],
            "dropped": [dropped.to_dict() for dropped in self.dropped],
        }
        if self.diff:
            data["diff"] = self.diff
            data["commits"] = self.commits
        return data
