"""The text and pictures that a reader is given."""

from dataclasses import dataclass, field
from typing import Literal

from receipt_core.budget import Json

Channel = Literal["cli", "mcp", "hook", "library"]
Kind = Literal["text", "ocr", "image"]

SCOPE = (
    "Records what was emitted, not what was received or understood. "
    "No receipt does not mean unread."
)


@dataclass(frozen=True)
class Part:
    """Lines of one file, or one page. A unit too long for a result comes as several parts."""

    path: str
    start: int
    end: int
    text: str
    kind: Kind = "text"

    def to_dict(self) -> Json:
        """Return the part as JSON. The kind is left out for typed text."""
        data: Json = {"path": self.path, "start": self.start, "end": self.end, "text": self.text}
        if self.kind != "text":
            data["kind"] = self.kind
        return data


@dataclass(frozen=True)
class Batch:
    """As much unread text as fits in one result."""

    parts: tuple[Part, ...]
    done: bool  # there is no more text to give, which does not yet make the report COMPLETE

    def to_dict(self) -> Json:
        """Return the batch as JSON."""
        return {"parts": [part.to_dict() for part in self.parts], "done": self.done}


@dataclass(frozen=True)
class Passage:
    """The lines or pages of one file that a caller asked for."""

    path: str
    start: int
    end: int  # the last unit returned, in whole or in part
    text: str
    observed_units: tuple[int, ...]  # those of them that count as read once this is delivered
    next_offset: int | None = None  # if the read was cut: the `offset` that continues it
    note: str | None = None  # where it was cut, and which pictures were left unread

    def to_dict(self) -> Json:
        """Return the passage as JSON, without the keys that have no value."""
        data: Json = {
            "path": self.path,
            "start": self.start,
            "end": self.end,
            "text": self.text,
            "observed_units": list(self.observed_units),
        }
        if self.next_offset is not None:
            data["next_offset"] = self.next_offset
        if self.note is not None:
            data["note"] = self.note
        data["scope"] = SCOPE
        return data


@dataclass(frozen=True)
class View:
    """An image of a page, or of a picture in a document."""

    path: str
    page: int  # of a document without pages: which of its pictures
    text: str | None  # the typed text at that place, unless it is too long to come along
    unseen: int  # how many of the file's pictures are left
    png: bytes = field(repr=False)

    def to_dict(self) -> Json:
        """Return all but the image as JSON."""
        return {"path": self.path, "page": self.page, "text": self.text, "unseen": self.unseen}
