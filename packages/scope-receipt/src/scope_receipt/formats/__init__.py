"""Text and pictures from documents. A format's module is imported when a file of its kind turns up."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING, BinaryIO, Literal, Protocol, cast, get_args

from scope_receipt.errors import Changed
from scope_receipt.formats import ocr, sniff
from scope_receipt.formats.base import Attachment, Document, PlainText, Unreadable, broken, page_key
from scope_receipt.formats.encoding import guess_for_names as encoding_of_names
from scope_receipt.formats.ocr import available as ocr_available
from scope_receipt.formats.ocr import read as ocr_read
from scope_receipt.formats.plain import BLOCK as BLOCK_BYTES
from scope_receipt.formats.plain import Layout as TextLayout
from scope_receipt.formats.plain import Lines as TextLines
from scope_receipt.formats.plain import Mark as TextMark
from scope_receipt.formats.plain import decode as decode_text
from scope_receipt.formats.plain import survey_text
from scope_receipt.formats.sniff import HEAD_BYTES, Archive, zip_directory_bytes

if TYPE_CHECKING:
    from scope_receipt.formats.draft import DocumentBuilder

READERS_VERSION = 1

__all__ = [
    "BLOCK_BYTES",
    "HEAD_BYTES",
    "READERS_VERSION",
    "Archive",
    "Attachment",
    "Document",
    "TextLayout",
    "TextLines",
    "TextMark",
    "Unreadable",
    "broken",
    "decode_text",
    "detect",
    "encoding_of_names",
    "extract",
    "ocr",
    "ocr_available",
    "ocr_read",
    "page_key",
    "preview",
    "render",
    "sniff",
    "survey_text",
    "zip_directory_bytes",
]


class Format(Protocol):
    """A module of this package, named as `sniff.identify` names its files."""

    def read(self, stream: BinaryIO, draft: "DocumentBuilder") -> None:
        """Hand the draft all that the file holds, and a gap for whatever cannot be had."""


def detect(head: bytes, name: str) -> bool:
    """Whether a file that starts with these 4,096 bytes may be anything but plain text."""
    return sniff.by_head(head, name) != "text"


def extract(stream: BinaryIO, name: str) -> Document | Literal["text"] | Archive:
    """Read a document, or hand the file back as plain text or a plain archive. Raises `Unreadable`."""
    from scope_receipt.formats.draft import DocumentBuilder

    with _failing_as("file"):
        kind = sniff.identify(stream, name)
    if kind == "text":
        return "text"
    if kind in get_args(Archive):
        return cast(Archive, kind)
    draft = DocumentBuilder(kind, name)
    try:
        with _failing_as(f"{kind} file"):
            _format(kind).read(stream, draft)
            return draft.finish()
    except PlainText:
        return "text"


def render(stream: BinaryIO, name: str, key: str) -> bytes:
    """A PNG of the picture or page that has this key. Raises `Unreadable`."""
    from scope_receipt.formats import pixels
    from scope_receipt.formats.draft import DocumentBuilder, Found

    with _failing_as("picture"):
        kind = sniff.identify(stream, name)
        where, number, *member = key.split(":", 2)
        if kind == "pdf":
            from scope_receipt.formats import pdf

            return pdf.render(stream, int(number), typed_text=where == "page")
        if kind == "image":
            return pixels.render(stream, int(number))
        if member:
            from scope_receipt.formats.package import picture_part

            return pixels.render(picture_part(stream, member[0]), int(number))
        try:
            _format(kind).read(stream, DocumentBuilder(kind, name, wanted=where))
        except Found as found:
            return pixels.render(found.stream, int(number))
    raise Unreadable(f"the file has no picture {key}; scan again")


def preview(png: bytes) -> bytes:
    """A rendered picture as a PNG that is small enough for an MCP client."""
    from scope_receipt.formats import pixels

    with _failing_as("picture"):
        return pixels.preview(png)


def _format(kind: str) -> Format:
    return cast(Format, import_module(f"{__name__}.{kind}"))


@contextmanager
def _failing_as(what: str) -> Iterator[None]:
    """Parsers raise anything at all on a damaged file, and one bad file must not fail a scan."""
    try:
        yield
    except (Unreadable, PlainText, Changed):
        raise
    except Exception as error:
        raise broken(what, error) from error
