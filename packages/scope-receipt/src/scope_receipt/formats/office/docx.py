"""Word: the body, then headers, footers, notes and comments."""

from typing import BinaryIO

from scope_receipt.formats.builder import DocumentBuilder
from scope_receipt.formats.office.docx_styles import WordFormatting
from scope_receipt.formats.office.leftovers import write_leftovers
from scope_receipt.formats.office.ooxml import read_part
from scope_receipt.formats.office.parts import main_part
from scope_receipt.formats.package import Package

_STORIES = ("header", "footer", "footnotes", "endnotes", "comments")


def read(stream: BinaryIO, builder: DocumentBuilder) -> None:
    """Write the whole document."""
    package = Package(stream, builder)
    body = main_part(package, "word/document.xml")
    formatting = WordFormatting(body)
    builder.write(read_part(package, body.name, formatting))
    for story in _STORIES:
        for name in body.related(story):
            formatting.start_story()
            builder.write(read_part(package, name, formatting), heading=story.title())
    write_leftovers(package)
