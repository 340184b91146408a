"""A document that is a ZIP of parts. It knows which parts nobody has read, so that none is passed over unseen."""

import posixpath
import zipfile
from collections.abc import Iterator
from io import BytesIO
from typing import IO, BinaryIO
from urllib.parse import unquote
from xml.etree.ElementTree import Element

from scope_receipt.formats import markup
from scope_receipt.formats.base import MB, OverLimit, Unreadable
from scope_receipt.formats.draft import DocumentBuilder, Size
from scope_receipt.formats.sniff import suffix

MAX_INFLATED_BYTES = 600 * MB

_PICTURES = {
    "png",
    "jpg",
    "jpeg",
    "jpe",
    "jfif",
    "gif",
    "tif",
    "tiff",
    "bmp",
    "webp",
    "emf",
    "wmf",
    "svg",
}
_FONTS = {"ttf", "otf", "odttf", "fntdata", "woff", "woff2"}


class Package:
    def __init__(self, stream: BinaryIO, draft: DocumentBuilder) -> None:
        self.draft = draft
        self._archive = zipfile.ZipFile(stream)
        parts = [info for info in self._archive.infolist() if not info.is_dir()]
        self._parts = {info.filename.replace("\\", "/").lstrip("/").lower(): info for info in parts}
        self._unread = dict.fromkeys(self._parts)
        self._room = MAX_INFLATED_BYTES
        self._pictures: dict[tuple[str, Size | None], None] = {}
        if len(self._parts) < len(parts):
            draft.gap(
                "two of its parts have one name, so one is hidden; save it again, or waive it"
            )

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._parts

    def is_unread(self, name: str) -> bool:
        return name.lower() in self._unread

    def unread(self) -> Iterator[str]:
        """In lower case. A part that is read meanwhile is left out."""
        return (
            name
            for name in list(self._unread)
            if name in self._unread and suffix(name) not in _FONTS
        )

    def open(self, name: str) -> IO[bytes]:
        if name not in self:
            raise Unreadable(f"its part {name} is missing; get a good copy, or waive it")
        info = self._parts[name.lower()]
        self._unread.pop(name.lower(), None)
        self._room -= info.file_size
        if self._room < 0:
            raise OverLimit.of(f"{MAX_INFLATED_BYTES // MB} MB unpacked from one document")
        if info.compress_type not in (
            zipfile.ZIP_STORED,
            zipfile.ZIP_DEFLATED,
        ):  # the others inflate without bound
            raise Unreadable(
                f"its part {name} is compressed in an unusual way; save it again, or waive it"
            )
        return self._archive.open(info)

    def data(self, name: str) -> bytes:
        with self.open(name) as part:
            data = part.read(markup.MAX_XML_BYTES + 1)
        if len(data) > markup.MAX_XML_BYTES:
            raise OverLimit.of(f"{markup.MAX_XML_BYTES // MB} MB for one part of a document")
        return data

    def xml(self, name: str) -> Element:
        return markup.parse(self.data(name))

    def picture(self, name: str, shown: Size | None = None) -> str:
        if (name, shown) in self._pictures:
            return ""
        self._pictures[name, shown] = None
        with self.draft.part(name):
            data = self.data(name)
            return self.draft.picture(
                data, posixpath.basename(name), shown, self._parts[name.lower()].filename
            )
        return ""

    def other(self, name: str) -> str:
        """A part that is no XML of the format: a picture, or else a file of its own."""
        if suffix(name) in _PICTURES:
            return self.picture(name)
        return self.draft.attach(self._parts[name.lower()].filename, self.data(name))


def resolve(base: str, target: str) -> str:
    """The part that a link in the part `base` leads to."""
    return posixpath.normpath(posixpath.join("/", posixpath.dirname(base), unquote(target))).lstrip(
        "/"
    )


def picture_part(stream: BinaryIO, name: str) -> BinaryIO:
    with zipfile.ZipFile(stream) as archive, archive.open(name) as part:
        return BytesIO(part.read(markup.MAX_XML_BYTES))
