"""Word: the body, then headers, footers, notes and comments."""

import re
from collections import defaultdict
from typing import BinaryIO
from xml.etree.ElementTree import Element

from scope_receipt.formats import ooxml
from scope_receipt.formats.draft import DocumentBuilder
from scope_receipt.formats.package import Package

_STORIES = ("header", "footer", "footnotes", "endnotes", "comments")
_NUMERALS = ["m", "cm", "d", "cd", "c", "xc", "l", "xl", "x", "ix", "v", "iv", "i"]
_WORTH = (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1)


def read(stream: BinaryIO, draft: DocumentBuilder) -> None:
    package = Package(stream, draft)
    name = ooxml.main_part(package, "word/document.xml")
    body = ooxml.Part(package, name, _Numbering(package, ooxml.Part(package, name)))
    draft.write(body.read())
    for story in _STORIES:
        for part in body.related(story):
            draft.write(ooxml.Part(package, part).read(), story.title())
    ooxml.finish(package)


class _Numbering:
    """The numbers of clauses, which Word does not store but counts, and which people cite."""

    def __init__(self, package: Package, body: ooxml.Part) -> None:
        def elements(kind: str, tag: str) -> list[Element]:
            return [
                found
                for part in body.related(kind)
                if part in package
                for found in package.xml(part).iter(tag)
            ]

        self._styles = {style.get("styleId"): style for style in elements("styles", "style")}
        self._lists = {each.get("numId"): each for each in elements("numbering", "num")}
        self._designs = {
            each.get("abstractNumId"): each for each in elements("numbering", "abstractNum")
        }
        self._counts: dict[str | None, dict[int, int]] = defaultdict(dict)
        self._begun: set[str | None] = set()

    def __call__(self, paragraph: Element) -> str:
        style = _value(paragraph, "pPr/pStyle") or ""
        heading = re.fullmatch(r"(?i)heading ?([1-6])", style)
        owner = (
            paragraph
            if paragraph.find("pPr/numPr") is not None
            else self._styles.get(style, paragraph)
        )
        number = self._number(
            _value(owner, "pPr/numPr/numId"), min(_integer(owner, "pPr/numPr/ilvl", 0), 8)
        )
        return ("#" * int(heading[1]) + " " if heading else "") + number

    def _number(self, list_id: str | None, depth: int) -> str:
        if list_id not in self._lists:
            return ""
        design = _value(self._lists[list_id], "abstractNumId")
        levels = [*self._designs.get(design, Element("none")).findall("lvl"), *[Element("lvl")] * 9]
        counts = self._counts[design]
        counts[depth] = (
            counts[depth] + 1 if depth in counts else _integer(levels[depth], "start", 1)
        )
        if list_id not in self._begun:
            self._begun.add(list_id)
            restart = f"lvlOverride[@ilvl='{depth}']/startOverride"
            counts[depth] = _integer(self._lists[list_id], restart, counts[depth])
        self._counts[design] = {level: count for level, count in counts.items() if level <= depth}
        if _value(levels[depth], "numFmt") == "bullet":
            return "- "

        def spell(place: re.Match[str]) -> str:
            level = levels[int(place[1]) - 1]
            return _spell(
                counts.get(int(place[1]) - 1, _integer(level, "start", 1)),
                _value(level, "numFmt") or "",
            )

        return re.sub(r"%([1-9])", spell, (_value(levels[depth], "lvlText") or "")[:100]) + " "


def _spell(number: int, form: str) -> str:
    text = str(number)
    if form.endswith("Letter") and 0 < number < 1000:
        text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    elif form.endswith("Roman") and 0 < number < 4000:
        text = ""
        for numeral, worth in zip(_NUMERALS, _WORTH, strict=True):
            times, number = divmod(number, worth)
            text += numeral * times
    return text.upper() if form.startswith("upper") else text


def _value(element: Element, path: str) -> str | None:
    found = element.find(path)
    return None if found is None else found.get("val")


def _integer(element: Element, path: str, default: int) -> int:
    value = _value(element, path) or ""
    return int(value) if re.fullmatch(r"[0-9]{1,9}", value) else default
