"""A contract, a price list and a talk, whose formatting carries meaning.

`fixtures/` holds each as LibreOffice saves it in other formats, gzipped because the old ones are
mostly padding. To save them again, run `uv run python -m tests.scope.formats.originals`.
"""

import gzip
import subprocess
import tempfile
from datetime import date
from pathlib import Path

import docx
import openpyxl
import pptx
from docx.oxml import parse_xml
from openpyxl.comments import Comment
from openpyxl.styles import Font

from tests.scope.documents import W, saved

FIXTURES = Path(__file__).parent / "fixtures"
A = 'xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main"'


def contract():
    document = docx.Document()
    document.sections[0].header.add_paragraph("in-header")
    document.add_paragraph("Term", style="List Number")
    notice = document.add_paragraph("Notice", style="List Number")
    document.add_comment(notice.runs, "in-comment", author="Reviewer")

    fee = document.add_paragraph("The fee is ")
    fee.add_run("waived").font.strike = True
    fee.add_run(" due.")

    dose = document.add_paragraph("Up to 10")
    dose.add_run("6").font.superscript = True
    dose.add_run(" cells, at ")
    for code in ("F0A3", "F06D"):
        dose._p.append(parse_xml(f'<w:r {W}><w:sym w:font="Symbol" w:char="{code}"/></w:r>'))

    table = document.add_table(3, 3, style="Table Grid")
    rows = [("Item", "Paid in", "Paid out"), ("Rent", "", "900"), ("Total", "", "901")]
    for row, texts in zip(table.rows, rows, strict=True):
        for cell, text in zip(row.cells, texts, strict=True):
            cell.text = text
    table.cell(2, 0).merge(table.cell(2, 1)).text = "Total"
    return saved(document.save)


def price_list():
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.title = "Prices"
    sheet.append([1250.5, 417, date(2026, 3, 1), 0.25])
    formats = ['#,##0.00" EUR"', "00000", "yyyy-mm-dd", "0%"]
    for cell, code in zip(sheet[1], formats, strict=True):
        cell.number_format = code
    sheet.append(["withdrawn", "=SUM(A1:B1)*2"])
    sheet["A2"].font = Font(strike=True)
    sheet["A1"].comment = Comment("in-comment", "Reviewer")
    sheet.oddHeader.center.text = "in-header"
    hidden = book.create_sheet("Old")
    hidden.sheet_state = "hidden"
    hidden["B2"] = "in-hidden"
    return saved(book.save)


def talk(is_numbered=False):
    deck = pptx.Presentation()
    deck.core_properties.last_modified_by = ""
    first = deck.slides.add_slide(deck.slide_layouts[1])
    first.shapes.title.text = "in-title"
    first.notes_slide.notes_text_frame.text = "in-notes"
    body = first.placeholders[1].text_frame
    body.text = "Launch in \nHire"
    struck = body.paragraphs[0].add_run()
    struck.text = "May"
    struck.font._element.set("strike", "sngStrike")
    if is_numbered:
        for paragraph in body.paragraphs:
            numbering = parse_xml(f'<a:buAutoNum {A} type="arabicPeriod"/>')
            paragraph._p.get_or_add_pPr().append(numbering)
    second = deck.slides.add_slide(deck.slide_layouts[5])
    second.shapes.title.text = "in-hidden"
    second._element.set("show", "0")
    return saved(deck.save)


ORIGINALS = {
    "contract.docx": contract,
    "prices.xlsx": price_list,
    "talk.pptx": talk,
    "agenda.pptx": lambda: talk(is_numbered=True),
}
CONVERSIONS = {
    "contract.docx": ("doc", "odt", "rtf", "pdf"),
    "prices.xlsx": ("xls", "ods"),
    "talk.pptx": ("ppt", "odp"),
    "agenda.pptx": ("ppt", "odp"),
}


def sample(name):
    """Return an original, or a conversion of one."""
    if name in ORIGINALS:
        return ORIGINALS[name]()
    return gzip.decompress((FIXTURES / f"{name}.gz").read_bytes())


def save_conversions():
    with tempfile.TemporaryDirectory() as folder:
        for name, kinds in CONVERSIONS.items():
            original = Path(folder, name)
            original.write_bytes(sample(name))
            for kind in kinds:
                convert = ["soffice", "--headless", "--convert-to", kind, "--outdir", folder]
                subprocess.run([*convert, original], check=True)
                converted = original.with_suffix(f".{kind}")
                packed = gzip.compress(converted.read_bytes(), mtime=0)
                (FIXTURES / f"{converted.name}.gz").write_bytes(packed)


if __name__ == "__main__":
    save_conversions()
