"""Documents for tests, made at run time."""

import io
import shutil
import zipfile
from collections import defaultdict
from datetime import date
from email.message import EmailMessage

import docx
import openpyxl
import pptx
import pymupdf
import pytest
from docx.oxml import parse_xml
from docx.shared import Inches
from openpyxl.comments import Comment
from PIL import Image, ImageDraw, ImageFont
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from scope_receipt import ScopeReceipt
from tests.support import write

needs_tesseract = pytest.mark.skipif(
    not shutil.which("tesseract"), reason="Tesseract is not installed"
)

W = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def scanned(root, files, **options):
    scope = ScopeReceipt(root / "state")
    scope.scan(write(root / "room", files), **options)
    return scope


def read_all(scope, **options):
    texts = defaultdict(str)
    for _ in range(10_000):
        batch = scope.next(**options)
        for part in batch.parts:
            texts[part.path] += part.text
        if batch.done:
            return texts
    raise AssertionError("next was never done")


def saved(save):
    save(out := io.BytesIO())
    return out.getvalue()


def zipped(members):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def picture(text="The harbour lease expires in March", size=(1200, 500)):
    image = Image.new("L", size, "white")
    for line in range(5):
        ImageDraw.Draw(image).text((30, 30 + 80 * line), text, "black", ImageFont.load_default(44))
    return saved(lambda out: image.save(out, "PNG"))


def logo():
    image = Image.new("RGB", (120, 60), "white")
    ImageDraw.Draw(image).ellipse((10, 10, 110, 50), "navy")
    return saved(lambda out: image.save(out, "PNG"))


def paragraph(text):
    return f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>"


def word(*pictures):
    document = docx.Document()
    document.add_heading("Lease", 1)
    document.add_paragraph("first clause", style="List Number")
    clause = document.add_paragraph("second clause", style="List Number")
    document.add_comment(clause.runs, "in-comment", author="Reviewer")
    clause.add_run(" in-hidden").font.hidden = True
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, ("Rent", "900"), strict=True):
        cell.text = text
    document.sections[0].header.add_paragraph("in-header")
    document.sections[0].footer.add_paragraph("in-footer")
    for markup in (
        f'<w:del {W} w:author="Counsel"><w:r><w:delText>in-deletion</w:delText></w:r></w:del>',
        f"<w:r {W}><w:pict><w:txbxContent>{paragraph('in-box')}</w:txbxContent></w:pict></w:r>",
        f"<w:novel {W}>in-unknown-markup</w:novel>",
    ):
        document.add_paragraph()._p.append(parse_xml(markup))
    for data, inches in pictures:
        document.add_picture(io.BytesIO(data), Inches(inches))._inline.docPr.set("descr", "in-alt")
    note = f'<w:footnote w:id="2">{paragraph("in-footnote")}</w:footnote>'
    notes = f"<w:footnotes {W}>{note}</w:footnotes>"
    return zipped(unzipped(saved(document.save)) | {"word/footnotes.xml": notes})


def workbook():
    book = openpyxl.Workbook()
    book.active.append(["Due", date(2026, 3, 1), None, 0.25, "=D1*2"])
    book.active["D1"].number_format = "0%"
    book.active["A1"].comment = Comment("in-comment", "Reviewer")
    book.active.oddHeader.center.text = "in-header"
    hidden = book.create_sheet("Old")
    hidden.sheet_state, hidden["B2"] = "veryHidden", "in-hidden"
    return saved(book.save)


def deck():
    slides = pptx.Presentation()
    first, second = (slides.slides.add_slide(slides.slide_layouts[5]) for _ in range(2))
    first.shapes.title.text, first.notes_slide.notes_text_frame.text = "in-title", "in-notes"
    second._element.set("show", "0")
    data = CategoryChartData()
    data.categories = ["in-category"]
    data.add_series("Sales", [3])
    chart = second.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 3_000_000, 3_000_000, data).chart
    chart.chart_title.text_frame.text = "in-chart"
    return saved(slides.save)


def opendocument():
    names = " ".join(f'xmlns:{name}="urn:{name}"' for name in ("office", "text", "table"))
    body = (
        "<text:p>in-<text:span>body</text:span>"
        "<office:annotation><text:p>in-comment</text:p></office:annotation></text:p>"
        "<table:table-row><table:table-cell><text:p>Rent</text:p></table:table-cell>"
        '<table:table-cell office:date-value="2026-03-01"/></table:table-row>'
    )
    parts = {
        "content.xml": body,
        "styles.xml": "<office:header><text:p>in-header</text:p></office:header>",
    }
    wrapped = {
        name: f"<office:document {names}>{xml}</office:document>" for name, xml in parts.items()
    }
    return zipped({"mimetype": "application/vnd.oasis.opendocument.text"} | wrapped)


def epub():
    listing = (
        '<package><manifest><item id="a" href="one.xhtml"/></manifest>'
        '<spine><itemref idref="a"/></spine></package>'
    )
    return zipped(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": '<container><rootfile full-path="b/book.opf"/></container>',
            "b/book.opf": listing,
            "b/one.xhtml": "<p>in-chapter</p>",
            "b/unlisted.xhtml": "<p>in-unlisted</p>",
        }
    )


def mail():
    message = EmailMessage()
    message["Subject"] = "in-subject é"
    message.set_content("in-body", cte="base64")
    message.add_alternative("<p>in-body in-html</p>", subtype="html")
    message.add_attachment(b"in-attachment", maintype="text", subtype="plain", filename="note.txt")
    return message.as_bytes()


def pdf(*pages, **options):
    """A page is its text, or its text and a picture under it."""
    with pymupdf.open() as document:
        for content in pages:
            text, *scan = [content] if isinstance(content, str) else content
            page = document.new_page()
            page.insert_text((50, 50), text)
            for data in scan:
                with Image.open(io.BytesIO(data)) as image:
                    page.insert_image(
                        (50, 100, 50 + image.width * 0.4, 100 + image.height * 0.4), stream=data
                    )
        return document.tobytes(**options)


def annotated_pdf():
    with pymupdf.open("pdf", pdf("in-page")) as document:
        page, field = document[0], pymupdf.Widget()
        page.add_text_annot((9, 9), "in-note")
        page.add_file_annot((30, 9), b"in-pinned-file", "pinned.txt")
        field.field_name, field.field_value = "signer", "in-field"
        field.field_type, field.rect = pymupdf.PDF_WIDGET_TYPE_TEXT, pymupdf.Rect(50, 80, 200, 100)
        page.add_widget(field)
        document.embfile_add("annex.txt", b"in-embedded")
        return document.tobytes()


RTF = (
    rb"{\rtf1\ansi\ansicpg1252{\fonttbl{\f0 Arial;}{\f1\fcharset128 Mincho;}}"
    rb"{\header in-header\par}"
    rb"caf\'e9 \u8364? {\f1\'93\'fa}{\footnote in-note}{\deleted in-deletion}"
    rb"\par a\cell b\cell\row{\*\novel in-unknown}}"
)
HTML = (
    '<meta charset="windows-1252"><title>in-title</title><p hidden>caf\xe9 &amp; in-hidden</p>'
    '<!-- in-comment --><img alt="in-alt"><table><tr><td>Rent<td>900</table>'
    '<script>x = "<p>in-script"</script>'
).encode("cp1252")
NOTEBOOK = (
    '{"cells": [{"cell_type": "code", "source": ["in-", "code"], "outputs": ['
    '{"text": ["in-stream"]}, '
    '{"data": {"text/plain": "<Table>", "text/html": "<b>in-html</b>"}}, '
    '{"ename": "Oops", "evalue": "in-error"}]}]}'
)

BUILDERS = {
    "docx": word,
    "xlsx": workbook,
    "pptx": deck,
    "odt": opendocument,
    "epub": epub,
    "eml": mail,
    "pdf": annotated_pdf,
    "rtf": lambda: RTF,
    "html": lambda: HTML,
    "ipynb": NOTEBOOK.encode,
}
