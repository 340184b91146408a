"""Excel: each sheet row by row, with its formulas, comments and drawings."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from typing import BinaryIO
from xml.etree.ElementTree import Element

from scope_receipt.formats import markup, ooxml
from scope_receipt.formats.draft import DocumentBuilder, check_length
from scope_receipt.formats.layout import flat, labelled
from scope_receipt.formats.package import Package

_DATES = (*range(14, 18), *range(27, 37), *range(50, 59))
_BUILT_IN = {9: "0%", 10: "0%", 22: "d h", 46: "[h]"} | dict.fromkeys(_DATES, "d")
_BUILT_IN |= dict.fromkeys((18, 19, 20, 21, 45, 47), "h")


def read(stream: BinaryIO, draft: DocumentBuilder) -> None:
    package = Package(stream, draft)
    book = ooxml.Part(package, ooxml.main_part(package, "xl/workbook.xml"))
    root = package.xml(book.name)
    cells = _Cells(book, root)
    for listed in root.iter("sheet"):
        name, is_hidden = flat(listed.get("name", "")), listed.get("state", "visible") != "visible"
        draft.write(f"[Sheet {name}{', hidden' * is_hidden}]")
        with draft.part(f"sheet {name}"):
            sheet = ooxml.Part(package, book.relations[listed.attrib["r:id"]].target)
            with package.open(sheet.name) as source:
                for element in markup.stream(source, "row"):
                    draft.write(cells.row(element) if element.tag == "row" else sheet.text(element))
            for part in sheet.related("comments", "threadedComment", "drawing"):
                draft.write(ooxml.Part(package, part).read())
    names = (
        f"{n.get('name')} = {n.text} {labelled('Comment', n.get('comment'))}"
        for n in root.iter("definedName")
    )
    draft.write("\n".join(names), "Names")
    draft.write("\n".join(cells.unused()), "Text that no cell holds")
    ooxml.finish(package)


class _Cells:
    def __init__(self, book: ooxml.Part, root: Element) -> None:
        self._book = book
        self._strings: list[str] = []
        self._used: set[int] = set()
        self._formats: list[str] = []
        is_1904 = any(each.get("date1904") in ("1", "true") for each in root.iter("workbookPr"))
        self._epoch = datetime(1904, 1, 1) if is_1904 else datetime(1899, 12, 30)
        length = 0
        for part in book.related("sharedStrings"):
            with book.package.open(part) as source:
                for item in markup.stream(source, "si"):
                    self._strings.append(_unescaped(book.text(item)))
                    check_length(length := length + len(self._strings[-1]) + 10)
        for styles in map(book.package.xml, book.related("styles")):
            codes = {str(id_): code for id_, code in _BUILT_IN.items()}
            codes |= {
                each.get("numFmtId", ""): each.get("formatCode", "")
                for each in styles.iter("numFmt")
            }
            self._formats = [
                codes.get(style.get("numFmtId", ""), "") for style in styles.findall("cellXfs/xf")
            ]

    def unused(self) -> list[str]:
        strings = [text for index, text in enumerate(self._strings) if index not in self._used]
        return strings + [
            code for code in dict.fromkeys(self._formats) if '"' in code and "@" in code
        ]

    def row(self, row: Element) -> str:
        """A cell is named only if it does not follow the one before."""
        texts, expected = [], None
        for cell in row:
            if text := flat(self._cell(cell)):
                column = _column(cell.get("r", ""))
                texts.append(
                    text if column == expected or not column else f"{cell.get('r')}: {text}"
                )
                expected = column + 1
        return " | ".join(texts) + " [hidden row]" * (
            bool(texts) and row.get("hidden") in ("1", "true")
        )

    def _cell(self, cell: Element) -> str:
        kind, value, formula = cell.get("t", "n"), cell.findtext("v") or "", cell.findtext("f")
        if kind == "s" and value:
            self._used.add(int(value))
            value = self._strings[int(value)]
        elif kind == "b":
            value = "TRUE" if value == "1" else "FALSE"
        elif kind == "n" and value:
            style = int(cell.get("s", "0"))
            value = self._number(value, self._formats[style] if style < len(self._formats) else "")
        value += "".join(_unescaped(self._book.text(inline)) for inline in cell.iter("is"))
        return f"{value} (={formula})" if formula else value

    def _number(self, stored: str, code: str) -> str:
        words = " ".join(dict.fromkeys(re.findall(r'"([^"]*[^"\s-][^"]*)"', code[:500])))
        bare = re.sub(
            r'"[^"]*"|\\.|\[(?![hH]+\])[^\]]*\]|[_*].|(?i:general)', "", code[:500]
        ).lower()
        with suppress(ValueError, OverflowError):
            number = float(stored)
            if re.search("[dyhs]|^[^0#]*m", bare):
                moment = self._epoch + timedelta(seconds=round(number * 86_400))
                if "[h" in bare:
                    return f"{number * 24:.6g} h"
                if not re.search("[dy]", bare) and re.search("[hs]", bare):
                    return moment.time().isoformat()
                return moment.isoformat(" ").removesuffix(" 00:00:00")
            return f"{number * 100:.13g}% {words}" if "%" in bare else f"{number:.15g} {words}"
        return stored


def _column(reference: str) -> int:
    number = 0
    for letter in reference[:3].rstrip("0123456789"):
        number = number * 26 + ord(letter) - ord("A") + 1
    return number


def _unescaped(text: str) -> str:
    return (
        re.sub(r"_x(?!0000)([0-9A-F]{4})_", lambda code: chr(int(code[1], 16)), text)
        if "_x" in text
        else text
    )
