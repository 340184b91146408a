"""EPUB: its chapters in reading order, then all else that it holds."""

from functools import partial
from typing import BinaryIO

from scope_receipt.formats import html
from scope_receipt.formats.base import Unreadable
from scope_receipt.formats.draft import DocumentBuilder
from scope_receipt.formats.layout import labelled
from scope_receipt.formats.markup import text_of
from scope_receipt.formats.package import Package, resolve

_PAGES = (".xhtml", ".html", ".htm", ".xml", ".ncx")


def read(stream: BinaryIO, draft: DocumentBuilder) -> None:
    package = Package(stream, draft)
    if "META-INF/encryption.xml" in package and b"xmlenc#aes" in package.data(
        "META-INF/encryption.xml"
    ):
        raise Unreadable("locked book (DRM); get a copy without it, or exclude or waive it")
    chapters = []
    for listed in package.xml("META-INF/container.xml").iter("rootfile"):
        name = listed.attrib["full-path"]
        book = package.xml(name)
        draft.write(
            "\n".join(
                labelled(fact.tag.title(), text_of(fact)) for fact in book.findall("metadata/*")
            )
        )
        parts = {item.get("id"): resolve(name, item.get("href", "")) for item in book.iter("item")}
        chapters += [parts[entry.get("idref")] for entry in book.iter("itemref")]
    for name in [
        *dict.fromkeys(chapters),
        *(name for name in package.unread() if name.endswith(_PAGES)),
    ]:
        if (package.is_unread(name) or name not in package) and not name.startswith("meta-inf/"):
            with draft.part(name):
                page = html.decode(package.data(name))
                draft.write(html.to_text(page, draft, partial(_picture, package, name)), name)
    for name in package.unread():
        if name != "mimetype" and not name.startswith("meta-inf/") and not name.endswith(".css"):
            with draft.part(name):
                draft.write(package.other(name))


def _picture(package: Package, page: str, target: str) -> str:
    name = resolve(page, target)
    return package.other(name) if package.is_unread(name) and not name.endswith(_PAGES) else ""
