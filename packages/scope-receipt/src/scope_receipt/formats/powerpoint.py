"""PowerPoint: each slide with its notes and comments, then what the layouts add."""

from typing import BinaryIO

from scope_receipt.formats import ooxml
from scope_receipt.formats.draft import DocumentBuilder
from scope_receipt.formats.package import Package

_TEMPLATES = ("ppt/slidelayouts/", "ppt/slidemasters/", "ppt/notesmasters/", "ppt/handoutmasters/")


def read(stream: BinaryIO, draft: DocumentBuilder) -> None:
    package = Package(stream, draft)
    deck = ooxml.Part(package, ooxml.main_part(package, "ppt/presentation.xml"))
    root = package.xml(deck.name)
    for number, listed in enumerate(root.findall("sldIdLst/sldId"), 1):
        with draft.part(f"slide {number}"):
            slide = ooxml.Part(package, deck.relations[listed.attrib["r:id"]].target)
            content = package.xml(slide.name)
            draft.write(f"[Slide {number}{', hidden' * (content.get('show') in ('0', 'false'))}]")
            draft.write(slide.text(content))
            for kind, heading in (("notesSlide", "Notes"), ("comments", "Comments")):
                for part in slide.related(kind):
                    draft.write(ooxml.Part(package, part).read(), heading)
    draft.write("\n".join(f"[Section: {section.get('name')}]" for section in root.iter("section")))
    lines = []
    for name in package.unread():
        if name.startswith(_TEMPLATES) and name.endswith(".xml"):
            with draft.part(name):
                lines += _template(ooxml.Part(package, name)).split("\n")
    draft.write("\n".join(dict.fromkeys(lines)), "Layouts")
    ooxml.finish(package)


def _template(part: ooxml.Part) -> str:
    """Without the prompts in its empty placeholders, which no slide shows."""
    root = part.package.xml(part.name)
    for shape in list(root.iter("sp")):
        placeholder = shape.find("nvSpPr/nvPr/ph")
        if placeholder is not None and placeholder.get("type") not in ("ftr", "hdr"):
            shape.clear()
    return part.text(root)
