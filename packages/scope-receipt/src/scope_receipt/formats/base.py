"""What a document format hands over."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import BinaryIO, Literal

from receipt_core.errors import ReceiptError

MB = 1_000_000


class Unreadable(ReceiptError):
    """The file cannot be read. The message gives the cause and the way out."""


class OverLimit(Unreadable):
    """A stated limit was passed, so reading stops instead of going on to the document's next part."""

    @classmethod
    def of(cls, limit: str) -> "OverLimit":
        return cls(f"over the limit of {limit}; split the document, or exclude or waive it")


class PlainText(Exception):
    """The file only looked like a document, and loses nothing when it is read as text."""


@dataclass(frozen=True)
class Attachment:
    """A file inside a document. It is inventoried as `outer!/name`, like the member of a ZIP."""

    name: str
    data: bytes


@dataclass(frozen=True)
class Document:
    kind: str  # "pdf", "word", "image" and so on
    unit_name: Literal["lines", "pages"]
    units: Sequence[str]  # the text of each: a line with its "\n", or a page ("" if it has none)
    # Units, from 1, with pixels that may hold text, each with the key that `render` takes. Such a unit is unread
    # until its pixels have been emitted too.
    pictures: Mapping[int, str] = field(default_factory=dict)
    figures: int = 0  # logos and small pictures, which block nothing and are not inspected
    attachments: Sequence[Attachment] = ()
    gaps: Sequence[
        str
    ] = ()  # parts that could not be read, each with its cause; any of them blocks COMPLETE
    figure_places: Sequence[str] = ()


def broken(what: str, cause: object) -> Unreadable:
    detail = " ".join(str(cause).split())[:160] or type(cause).__name__
    return Unreadable(f"broken {what} ({detail}); get a good copy, or exclude or waive it")


def whole(stream: BinaryIO, limit: int, what: str) -> bytes:
    """All the bytes of a file whose format cannot be read in pieces."""
    if stream.seek(0, 2) > limit:
        raise OverLimit.of(f"{limit // MB} MB for {what}")
    stream.seek(0)
    return stream.read()


def page_key(number: int) -> str:
    """The key that `render` takes for a page of a PDF or an image file, counted from 1."""
    return f"page:{number}"
