"""What Word, Excel and PowerPoint files share: related parts, and the text of their markup.

Text in an element that is not known here is written out all the same, and so is every part that no format asked for.
"""

import posixpath
import re
from collections.abc import Callable
from typing import NamedTuple
from xml.etree.ElementTree import Element

from scope_receipt.formats.draft import Size
from scope_receipt.formats.layout import adds_to, flat, labelled, row
from scope_receipt.formats.markup import text_of
from scope_receipt.formats.package import Package, resolve

_EMU = 12_700  # to a point
_LITERALS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Elements whose text is a measure or a name for the program.
_MACHINERY = frozenset(
    [
        "tabs",
        "tabLst",
        "posOffset",
        "align",
        "pctWidth",
        "pctHeight",
        "pctPosHOffset",
        "pctPosVOffset",
        "tableStyleId",
        "formatCode",
        "timing",
        "from",
        "to",
        "ClientData",
        "rPh",
        "sqref",
        "fldData",
        "authors",
        "sheetPr",
    ]
)
_CHANGES = {"ins": "Inserted", "del": "Deleted", "moveTo": "Moved here", "moveFrom": "Moved away"}
_MARKS = {
    "footnoteReference": "footnote",
    "endnoteReference": "endnote",
    "commentReference": "comment",
}
_SAID = {  # attributes that a person wrote
    "descr": "Alt text",
    "alt": "Alt text",
    "altText": "Alt text",
    "altTextSummary": "Alt text",
    "title": "Title",
    "tooltip": "Tip",
    "string": "Text",
    "displayText": "Choice",
    "prompt": "Prompt",
    "promptTitle": "Prompt",
    "error": "Error message",
    "errorTitle": "Error message",
    "comment": "Comment",
}
_SAID_IN_VAL = {
    "docVar": "Variable",
    "listEntry": "Choice",
    "alias": "Field",
    "tblCaption": "Title",
    "tblDescription": "Alt text",
}
_PLAIN_FIELD = re.compile(r"\s*(?:PAGE|NUMPAGES|PAGEREF|TOC|SEQ|REF|FORM\w+|HYPERLINK +\\l)\b")
_PROPERTIES = (
    "title",
    "subject",
    "creator",
    "keywords",
    "description",
    "category",
    "Company",
    "Manager",
)
_NO_TEXT = re.compile(
    r"\[content_types\]|.*\.rels$|docprops/thumbnail|_xmlsignatures/|docmetadata/|customui/|\[trash\]/"
    r"|.*/(?:theme|printersettings|webextensions)/|.*\.wdp$"
    r"|.*/(?:styles?\w*|colors|websettings|fonttable|calcchain|itemprops|\w+props|tablestyles|quickstyle)\d*\.xml$"
    r"|.*/diagrams/(?:layout|drawing)\d*\.xml$"
)
_SCHEMAS = ("contentTypeSchema", "FormTemplates", "schema")


class Relation(NamedTuple):
    kind: str
    target: str
    is_external: bool


class Part:
    """One XML part. `numbering` gives what stands before a paragraph."""

    def __init__(
        self, package: Package, name: str, numbering: Callable[[Element], str] = lambda _: ""
    ) -> None:
        self.package = package
        self.name = name
        self.relations = _relations(package, name)
        self._numbering = numbering

    def related(self, *kinds: str) -> list[str]:
        return [
            each.target
            for each in self.relations.values()
            if each.kind in kinds and not each.is_external
        ]

    def read(self) -> str:
        """The part's text, if nobody has had it yet."""
        if self.name in self.package and not self.package.is_unread(self.name):
            return ""
        with self.package.draft.part(self.name):
            root = self.package.xml(self.name)
            return "" if root.tag in _SCHEMAS else self.text(root)
        return ""

    def text(self, element: Element, shown: Size | None = None) -> str:
        tag = element.tag
        if tag in ("t", "delText"):
            return element.text or ""
        if tag in _MACHINERY:
            return ""
        if tag in ("inline", "anchor", "pic", "shape"):
            shown = _size(element) or shown
        if tag == "tr":
            cells = [
                cell for child in element for cell in ([child] if child.tag != "sdt" else child)
            ]
            return row(
                self.text(cell) for cell in cells if cell.tag not in ("trPr", "tblPrEx", "extLst")
            )
        before = self._numbering(element) if tag == "p" else ""
        children = [self.text(child, shown) for child in element]
        if tag == "AlternateContent":  # the same content again, for older programs
            children[1:] = [other for other in children[1:] if adds_to(children[0], other)]
        own = (element.text or "").strip()
        return before + self._dress(element, (f"{own} " if own else "") + "".join(children), shown)

    def _dress(self, element: Element, inner: str, shown: Size | None) -> str:
        tag, get = element.tag, element.get
        if element.attrib:
            said = (
                labelled(label, get(name))
                for name, label in _SAID.items()
                if name in element.attrib
            )
            inner += "".join(said) + "".join(
                self._follow(v, shown) for k, v in element.items() if k.startswith("r:")
            )
        if tag in ("p", "ser", "cm", "threadedComment", "dataValidation", "cacheField"):
            return f"{inner}\n"
        if tag in _CHANGES:
            return (
                f"[{_CHANGES[tag]} by {get('author', 'someone')}: {inner}]" if inner.strip() else ""
            )
        if tag in _MARKS:
            return f"[{_MARKS[tag]} {get('id')}]"
        if tag in ("footnote", "endnote", "comment"):
            label = [tag.title(), get("id") or get("ref"), get("author") and f"by {get('author')}"]
            return f"\n[{' '.join(filter(None, label))}] {inner.strip()}\n" if inner.strip() else ""
        if tag in ("instrText", "delInstrText"):
            return "" if _PLAIN_FIELD.match(inner) or not inner else f"{{{flat(inner)}}}"
        if tag in _SAID_IN_VAL:
            return labelled(_SAID_IN_VAL[tag], get("val"))
        if tag == "txbxContent":
            return f"\n[Text box]\n{inner}[End of text box]\n" if inner.strip() else ""
        if tag == "checkBox":
            return (
                "☒"
                if any(
                    c.tag in ("checked", "default") and c.get("val", "1") == "1" for c in element
                )
                else "☐"
            )
        if tag in ("s", "n", "d") and "v" in element.attrib:  # a pivot table's own copy of its data
            return f"{get('v')} "
        return _LITERALS.get(tag, inner)

    def _follow(self, id_: str, shown: Size | None) -> str:
        kind, target, is_external = self.relations.get(id_, ("", "", False))
        if is_external:
            return f" <{target}>"
        if kind == "image":
            return self.package.picture(target, shown) if target in self.package else ""
        if kind in ("chart", "chartEx", "diagramData"):
            text = Part(self.package, target).read()
            return (
                text.strip() and f"\n[{'Diagram' if kind == 'diagramData' else 'Chart'}]\n{text}\n"
            )
        return ""


def main_part(package: Package, usual: str) -> str:
    return next(iter(Part(package, "").related("officeDocument")), usual)


def finish(package: Package) -> None:
    """The document's properties, and whatever parts are left."""
    draft = package.draft
    for name in sorted(package.unread(), key=lambda name: not name.endswith((".xml", ".vml"))):
        if not package.is_unread(name) or (
            _NO_TEXT.match(name) and not name.startswith("docprops/c")
        ):
            continue
        with draft.part(name):
            if name.startswith("docprops/"):
                draft.write(_properties(package.xml(name)))
            elif name.endswith((".xml", ".vml")):
                draft.write(Part(package, name).read(), name)
            else:
                draft.write(package.other(name))


def _properties(root: Element) -> str:
    kept = (child for child in root if child.tag in _PROPERTIES or child.tag == "property")
    return "\n".join(
        labelled(child.get("name") or child.tag.title(), text_of(child)) for child in kept
    )


def _relations(package: Package, name: str) -> dict[str, Relation]:
    listing = posixpath.join(posixpath.dirname(name), "_rels", f"{posixpath.basename(name)}.rels")
    found = {}
    for link in package.xml(listing) if listing in package else ():
        target, is_external = link.get("Target", ""), link.get("TargetMode") == "External"
        kind = link.get("Type", "").rpartition("/")[2]
        found[link.get("Id", "")] = Relation(
            kind, target if is_external else resolve(name, target), is_external
        )
    return found


def _size(element: Element) -> Size | None:
    for extent in (element.find("extent"), element.find("spPr/xfrm/ext")):
        if extent is not None and extent.get("cx", "").isdigit() and extent.get("cy", "").isdigit():
            return int(extent.attrib["cx"]) / _EMU, int(extent.attrib["cy"]) / _EMU
    points = re.search(
        r"width:(\d{1,5})[\d.]*pt;height:(\d{1,5})[\d.]*pt", element.get("style", "")
    )
    return (int(points[1]), int(points[2])) if points else None
