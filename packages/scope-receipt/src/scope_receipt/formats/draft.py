"""Collects what a format finds, holds it to the limits, and turns it into a `Document`."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Literal

from receipt_core.text import one_line
from scope_receipt.formats import sniff
from scope_receipt.formats.base import MB, Attachment, Document, OverLimit, Unreadable, broken

MAX_CHARACTERS = 30_000_000
MAX_LINES = 1_000_000
MAX_ATTACHED_BYTES = 120 * MB
MAX_PICTURES = 10_000
MAX_GAPS = 20

Size = tuple[float, float]  # width and height in points

# A mark stands in the text for a picture until the text is written. No format lets a NUL of its own through.
_MARK = re.compile("\0([0-9]+)\0")


class Found(BaseException):
    """Ends a reading that was only a search for one picture. It is no error, so no handler may take it for one."""

    def __init__(self, data: bytes) -> None:
        self.stream = BytesIO(data)


class DocumentBuilder:
    def __init__(self, kind: str, name: str = "", wanted: str | None = None) -> None:
        self.kind = kind
        self.name = name
        self.figures = 0
        self._wanted = wanted
        self._paged = False
        self._units: list[str] = []
        self._characters = 0
        self._pictures: dict[int, str] = {}
        self._marks: dict[str, str] = {}  # by the picture's digest; "" for a figure
        self._unplaced: dict[
            int, tuple[str, str]
        ] = {}  # the label and key of each mark that is not yet written
        self._marked = 0
        self._attachments: dict[str, Attachment] = {}
        self._attached_bytes = 0
        self._gaps: dict[str, None] = {}

    def write(self, text: str, heading: str = "", keep_blank: bool = False) -> None:
        """Add lines, under a heading if there are any. Pictures get lines of their own, after their marks' line."""
        if text.count("\n") + text.count("\r") > 2 * MAX_LINES:
            raise OverLimit.of(f"{MAX_LINES:,} lines in a document")
        if heading and text.strip():
            self._add(f"[{one_line(heading)}]\n")
        for line in (
            text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n").split("\n")
            if text
            else ()
        ):
            marks = _MARK.findall(line) if "\0" in line else ()
            line = (_MARK.sub("", line) if marks else line).rstrip()
            if line or keep_blank:
                self._add(line + "\n")
            for mark in marks:
                self._place(int(mark))

    def page(self, text: str, key: str | None = None) -> None:
        """Add a page, with a key if its pixels may hold text."""
        self._paged = True
        self._add(text)
        if key:
            self._pictures[len(self._units)] = key

    def picture(self, data: bytes, label: str, shown: Size | None = None, part: str = "") -> str:
        """Take a picture, and return what stands for it in the text. `part` is its name in a ZIP package."""
        from scope_receipt.formats import metafile, pixels, svg

        digest = hashlib.sha256(data).hexdigest()[:24]
        if digest == self._wanted:
            raise Found(data)
        if self._marks.get(digest):
            return ""
        if len(self._marks) >= MAX_PICTURES:
            raise OverLimit.of(f"{MAX_PICTURES:,} pictures in a document")
        repeat = digest in self._marks
        self._marks[digest] = ""
        with self.part(f"picture {label}"):
            if metafile.matches(data):
                self._marks[digest] = text = metafile.text(data, label, shown, self)
            elif svg.matches(data):
                self._marks[digest] = text = svg.text(data, self)
            elif self._wanted:
                return ""
            else:
                frames = pixels.frames_with_text(data, shown)
                keys = [f"part:{frame}:{part}" if part else f"{digest}:{frame}" for frame in frames]
                self._marks[digest] = text = "".join(self.mark(label, key) for key in keys)
            self.figures += (
                not text
            ) - repeat  # a repeat was counted as a figure when it was shown smaller
            return text
        return ""

    def mark(self, label: str, key: str) -> str:
        """Note a picture that may hold text. It is listed even if its mark is never written."""
        self._marked += 1
        self._unplaced[self._marked] = label, key
        return f"\0{self._marked}\0"

    def attach(self, name: str, data: bytes) -> str:
        """Take a file, and return the line that points to it."""
        self._attached_bytes += len(data)
        if self._attached_bytes > MAX_ATTACHED_BYTES or len(self._attachments) >= sniff.MAX_PARTS:
            raise OverLimit.of(
                f"{MAX_ATTACHED_BYTES // MB} MB or {sniff.MAX_PARTS:,} files attached to a document"
            )
        name = _valid(one_line(re.split(r"[/\\]", name)[-1])).strip()[-200:] or "attachment"
        if name in self._attachments:
            if self._attachments[name].data == data:
                return f"\n[Attachment: {name}]\n"
            copy = len(self._attachments) + 1
            while f"{copy}-{name}" in self._attachments:
                copy += 1
            name = f"{copy}-{name}"
        self._attachments[name] = Attachment(name, data)
        return f"\n[Attachment: {name}]\n"

    def gap(self, cause: str) -> None:
        self._gaps[_valid(one_line(cause))] = None

    @contextmanager
    def part(self, name: str) -> Iterator[None]:
        """A part that fails becomes a gap, and the rest of the document is still read."""
        try:
            yield
        except OverLimit:
            raise
        except Unreadable as error:
            self.gap(f"{name}: {error}")
        except Exception as error:
            self.gap(f"{name}: {broken('part', error)}")

    def finish(self) -> Document:
        for mark in list(self._unplaced):
            self._place(mark)
        gaps = list(self._gaps)
        if gaps and not self._units and not self._attachments:
            raise Unreadable(gaps[0])
        if len(gaps) > MAX_GAPS:
            gaps[MAX_GAPS:] = [f"and {len(gaps) - MAX_GAPS:,} more parts"]
        attachments = tuple(self._attachments.values())
        unit_name: Literal["pages", "lines"] = "pages" if self._paged else "lines"
        return Document(
            self.kind, unit_name, self._units, self._pictures, self.figures, attachments, gaps
        )

    def _place(self, mark: int) -> None:
        if found := self._unplaced.pop(mark, None):
            self._add(f"[Picture: {one_line(found[0])}]\n")
            self._pictures[len(self._units)] = found[1]

    def _add(self, unit: str) -> None:
        self._characters += len(unit)
        check_length(self._characters)
        if len(self._units) >= MAX_LINES:
            raise OverLimit.of(f"{MAX_LINES:,} lines in a document")
        self._units.append(_valid(unit))


def check_length(characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise OverLimit.of(f"{MAX_CHARACTERS:,} characters in a document")


def _valid(text: str) -> str:
    """Join surrogate pairs and replace lone halves, which no output could encode."""
    return (
        text
        if text.isascii()
        else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    )
