"""The results of the service. Each `to_dict` gives what the CLI and the MCP tools print."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from receipt_core import ranges
from receipt_core.budget import Json
from receipt_core.ranges import Range

if TYPE_CHECKING:
    from scope_receipt.storage.records import Entry

Channel = Literal["cli", "mcp", "hook", "library"]
Kind = Literal["text", "ocr", "image"]

SCOPE = "Records what was emitted, not what was received or understood. No receipt does not mean unread."


class Skipped(NamedTuple):
    """A link, a generated folder or clutter."""

    path: str
    reason: str


class Waiver(NamedTuple):
    path: str
    reason: str


class Dropped(NamedTuple):
    """A document that left the scan before it was read."""

    path: str
    reason: str  # "removed", "excluded", "skipped" or "out of scope"


class Activity(NamedTuple):
    """Counters that only ever grow, even over a fresh scan."""

    reads: int  # calls of read, next and view
    credits: int  # emissions that were recorded, those seen by a hook included


class Scope(NamedTuple):
    """What a scan was asked to cover."""

    source: Path
    excludes: tuple[str, ...]


@dataclass(frozen=True)
class InventoryFile:
    path: str
    kind: str  # "unsupported" for a file that cannot be read
    bytes: int
    sha256: str  # empty for a file that could not be opened or is past a limit
    units: int
    unit_name: str
    issue: str | None

    def to_dict(self) -> Json:
        return vars(self).copy()


@dataclass(frozen=True)
class Inventory:
    run_id: str
    files: tuple[InventoryFile, ...]
    excluded: tuple[str, ...]
    skipped: tuple[Skipped, ...]

    @classmethod
    def of(
        cls,
        run_id: str,
        entries: "Iterable[Entry]",
        excluded: tuple[str, ...],
        skipped: tuple[Skipped, ...],
    ) -> "Inventory":
        files = (
            InventoryFile(e.path, e.kind, e.size, e.sha256, e.units, e.unit_name, e.issue)
            for e in entries
        )
        return cls(run_id, tuple(files), excluded, skipped)

    def to_dict(self) -> Json:
        return {
            "run_id": self.run_id,
            "files": [file.to_dict() for file in self.files],
            "excluded": list(self.excluded),
            "skipped": [skipped._asdict() for skipped in self.skipped],
        }


@dataclass(frozen=True)
class Part:
    """Lines of one file, or one page. A unit too long for a result comes as several parts."""

    path: str
    start: int
    end: int
    text: str
    kind: Kind = "text"

    def to_dict(self) -> Json:
        data = {"path": self.path, "start": self.start, "end": self.end, "text": self.text}
        return data if self.kind == "text" else data | {"kind": self.kind}


@dataclass(frozen=True)
class Batch:
    parts: tuple[Part, ...]
    done: bool  # nothing more can be emitted, which is not yet COMPLETE

    def to_dict(self) -> Json:
        return {"parts": [part.to_dict() for part in self.parts], "done": self.done}


@dataclass(frozen=True)
class Passage:
    path: str
    start: int
    end: int  # the last unit returned, in whole or in part
    text: str
    observed_units: tuple[int, ...]  # those of them that count as read once this is delivered
    next_offset: int | None = None  # if the read was cut: the `offset` that continues it
    note: str | None = None  # where it was cut, and which pixels were left unread

    def to_dict(self) -> Json:
        data = {key: value for key, value in vars(self).items() if value is not None}
        return data | {"observed_units": list(self.observed_units), "scope": SCOPE}


@dataclass(frozen=True)
class View:
    path: str
    page: int  # of a document without pages: which of its pictures
    text: str | None  # the typed text at that place, unless it is too long to come along
    unseen: int  # how many of the file's pictures are left
    png: bytes = field(repr=False)

    def to_dict(self) -> Json:
        return {"path": self.path, "page": self.page, "text": self.text, "unseen": self.unseen}


@dataclass(frozen=True)
class FileReport:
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

    def to_dict(self) -> Json:
        return vars(self) | {
            "missing_ranges": [list(span) for span in self.missing_ranges],
            "channels": list(self.channels),
            "kinds": list(self.kinds),
        }

    @property
    def blocks(self) -> bool:
        return not (self.complete or self.waived)

    def describe(self) -> str:
        """How the file stands, in a few words."""
        if self.changed:
            return "changed or removed since the scan"
        if self.complete:
            return "read"
        more = " and more" if len(self.missing_ranges) > 6 else ""
        unread = (
            f"unread {self.unit_name}: {ranges.show(self.missing_ranges[:6])}{more}"
            if self.missing_ranges
            else ""
        )
        return ". ".join(filter(None, [unread, self.issue]))


@dataclass(frozen=True)
class Report:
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
    # For library callers only: agents are not told where the source is.
    source: Path
    excludes: tuple[str, ...]
    next: str | None  # the command that moves an incomplete review on
    dropped: tuple[Dropped, ...] = ()

    def to_dict(self) -> Json:
        data = {
            key: list(value) if isinstance(value, tuple) else value
            for key, value in vars(self).items()
            if key not in ("source", "excludes", "next")
        }
        return data | {
            "files": [file.to_dict() for file in self.files],
            "dropped": [dropped._asdict() for dropped in self.dropped],
            "waived": [waiver._asdict() for waiver in self.waived],
            "skipped": [skipped._asdict() for skipped in self.skipped],
        }
