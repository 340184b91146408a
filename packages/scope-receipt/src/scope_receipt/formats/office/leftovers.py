"""The parts of a Word, Excel or PowerPoint file that its reader did not ask for."""

import re
from xml.etree.ElementTree import Element

from scope_receipt.formats.layout import labelled
from scope_receipt.formats.markup import text_of
from scope_receipt.formats.office.ooxml import read_part
from scope_receipt.formats.package import Package

_PROPERTIES = {
    *("title", "subject", "creator", "keywords", "description", "category"),
    *("Company", "Manager", "property"),
}
_WITHOUT_TEXT = re.compile(
    r"""
    \[content_types\] | docprops/thumbnail | _xmlsignatures/ | docmetadata/ | customui/
    | \[trash\]/ | .*\.(rels|wdp)$ | .*/(theme|printersettings|webextensions)/
    | .*/(styles?\w{0,40}|colors|websettings|fonttable|calcchain|\w{1,40}props)\d{0,9}\.xml$
    | .*/(tablestyles|quickstyle|diagrams/layout|diagrams/drawing)\d{0,9}\.xml$
    | xl/(calcchain|metadata|worksheets/binaryindex\d{0,9})\.bin$
    """,
    re.VERBOSE,
)
_MARKUP_SUFFIXES = (".xml", ".vml")


def write_leftovers(package: Package) -> None:
    """Write the document's properties, and every other part that may hold text."""
    builder = package.builder
    # Markup goes first, as it takes the pictures that it shows.
    for name in sorted(package.unread(), key=lambda name: not name.endswith(_MARKUP_SUFFIXES)):
        if not package.is_unread(name) or _WITHOUT_TEXT.match(name):
            continue
        with builder.part(name):
            if name.startswith("docprops/"):
                builder.write(_properties(package.xml(name)))
            elif name.endswith(_MARKUP_SUFFIXES):
                builder.write(read_part(package, name), heading=name)
            else:
                builder.write(package.other(name))


def _properties(root: Element) -> str:
    lines = []
    for child in root:
        if child.tag in _PROPERTIES:
            lines.append(labelled(child.get("name") or child.tag.title(), text_of(child)))
    return "\n".join(lines)
