"""OpenDocument text, sheets, slides and drawings, zipped or flat."""

import base64
import re
from typing import BinaryIO
from xml.etree.ElementTree import Element

from scope_receipt.formats import markup
from scope_receipt.formats.base import Unreadable, whole
from scope_receipt.formats.draft import DocumentBuilder, Size
from scope_receipt.formats.layout import flat, labelled, row
from scope_receipt.formats.package import Package, resolve

_LITERALS = {
    "s": " ",
    "tab": "\t",
    "change-start": "[Inserted: ",
    "change-end": "]",
    "line-break": "\n",
}
_LABELS = {
    "note": "Note",
    "annotation": "Comment",
    "deletion": "Deleted",
    "insertion": "Insertion by",
    "title": "Title",
    "desc": "Alt text",
    "header": "Header",
    "footer": "Footer",
}
_SAID = (
    "string-value",
    "current-value",
    "label",
)  # attributes of hidden text, variables and form fields
_MACHINERY = frozenset(
    ["styles", "automatic-styles", "settings", "generator", "editing-cycles", "editing-duration"]
)
_PROMPTS = (
    "title",
    "outline",
    "notes",
    "page-number",
)  # placeholders of a master page, which no slide shows
_NO_TEXT = re.compile(
    r"mimetype$|meta-inf/|thumbnails/|configurations2/|objectreplacements/|layout-cache$|(?:.*/)?settings\.xml$"
    r"|.*\.rdf$|pictures/tablepreview"
)
_POINTS = {"in": 72, "cm": 72 / 2.54, "mm": 72 / 25.4, "pt": 1}


def read(stream: BinaryIO, draft: DocumentBuilder) -> None:
    if stream.read(2) != b"PK":
        draft.write(
            _Flow(draft).text(
                markup.parse(whole(stream, markup.MAX_XML_BYTES, "a flat OpenDocument"))
            )
        )
        return
    package = Package(stream, draft)
    if "META-INF/manifest.xml" in package and b"encryption-data" in package.data(
        "META-INF/manifest.xml"
    ):
        raise Unreadable(
            "locked document (it needs a password); save a copy without one, or exclude or waive it"
        )
    draft.write(_Flow(draft, package).text(package.xml("content.xml")))
    for name in sorted(package.unread(), key=lambda name: not name.endswith(".xml")):
        if package.is_unread(name) and not _NO_TEXT.match(name):
            with draft.part(name):
                if not name.endswith(".xml"):
                    draft.write(package.other(name))
                elif data := package.data(name).strip():
                    draft.write(
                        _Flow(draft, package, name).text(markup.parse(data)),
                        name.rpartition("/")[0],
                    )


class _Flow:
    def __init__(
        self, draft: DocumentBuilder, package: Package | None = None, name: str = ""
    ) -> None:
        self._draft, self._package, self._name = draft, package, name
        self._slides = self._rows = 0
        self._is_sheet = False

    def text(self, element: Element, shown: Size | None = None) -> str:
        tag, get = element.tag, element.get
        if tag in _MACHINERY or (self._name == "styles.xml" and get("class") in _PROMPTS):
            return ""
        if tag == "binary-data":
            return self._draft.picture(base64.b64decode(element.text or ""), "picture", shown)
        if tag == "table-row":
            return self._row(element)
        if tag == "frame":
            shown = _size(element)
        before = self._heading(element)
        inner = (element.text or "") + "".join(
            self.text(child, shown) + (child.tail or "") for child in element
        )
        inner += "".join(f" {said} " for name in _SAID if (said := get(name)) and said not in inner)
        if tag in ("image", "fill-image", "background-image") and self._package:
            part = resolve(self._name, get("href", ""))
            is_picture = part in self._package and not _NO_TEXT.match(part.lower())
            inner += self._package.picture(part, shown) if is_picture else ""
        if tag in ("table-cell", "covered-table-cell"):
            formula = re.sub(r"^\w+:|\[\.?|\]|(?<=:)\.", "", get("formula", ""))
            value = get("date-value") or (inner if inner.strip() else get("value", ""))
            return f"{value} {inner if get('date-value') and len(element) > 1 else ''} {formula and f'({formula})'}"
        if (
            tag == "meta" and not element.attrib
        ):  # the document's, and not a stretch of text that has the same name
            return "".join(
                f"{labelled(child.get('name') or child.tag.title(), child.text)}\n"
                for child in element
                if child.tag not in _MACHINERY
            )
        if tag == "tracked-changes":
            return f"{inner}\n"
        if tag in _LABELS:
            return labelled(_LABELS[tag], inner)
        if tag == "a":
            return inner if get("href", "#").startswith("#") else f"{inner} <{get('href')}>"
        if tag in ("p", "h"):
            return f"{before}{inner}\n"
        is_apart = tag in ("creator", "date", "note-citation", "creator-initials")
        return _LITERALS.get(tag) or before + inner + " " * is_apart

    def _heading(self, element: Element) -> str:
        self._is_sheet |= element.tag == "spreadsheet"
        if element.tag == "page":
            self._slides += 1
            name = (
                ""
                if re.fullmatch(r"page\d+|", element.get("name", ""))
                else f", {element.get('name')}"
            )
            return f"\n[Slide {self._slides}{name}]\n"
        if element.tag == "table" and self._is_sheet:
            self._rows = 0
            return f"\n[Sheet {element.get('name')}]\n"
        if element.tag == "notes" and markup.text_of(element):
            return "\n[Notes]\n"
        return "# " if element.tag == "h" else ""

    def _row(self, element: Element) -> str:
        number, times = self._rows + 1, _repeats(element, "rows")
        self._rows += times
        cells = []
        for cell in element:
            text, count = flat(self.text(cell)), _repeats(cell, "columns")
            cells += (
                [text] * count if count <= 20 else [f"{text} (in {count} columns)" if text else ""]
            )
        while cells and not cells[-1]:
            cells.pop()
        span = f"rows {number}-{self._rows}" if times > 1 else f"row {number}"
        return row([span, *cells] if self._is_sheet and cells else cells)


def _repeats(element: Element, what: str) -> int:
    count = element.get(f"number-{what}-repeated", "1")
    return max(1, int(count)) if re.fullmatch(r"[0-9]{1,9}", count) else 1


def _size(frame: Element) -> Size | None:
    width, height = (
        re.fullmatch(r"(\d+(?:\.\d+)?)(in|cm|mm|pt)", frame.get(side, ""))
        for side in ("width", "height")
    )
    return (
        (float(width[1]) * _POINTS[width[2]], float(height[1]) * _POINTS[height[2]])
        if width and height
        else None
    )
