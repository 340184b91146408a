"""Text that exists only as a picture."""

import base64
import io
import random
import struct

import pymupdf
import pytest
from PIL import Image, ImageDraw, ImageFont

from tests.scope import documents as make
from tests.scope.documents import needs_tesseract, read_all, scanned


def emf():
    with Image.open(io.BytesIO(make.picture())) as image:
        bitmap = make.saved(lambda out: image.convert("RGB").save(out, "DIB"))
    header = struct.pack("<II32x4s44x", 1, 88, b" EMF")
    return (
        header
        + struct.pack("<II40xIIII16x", 81, 80 + len(bitmap), 80, 40, 120, len(bitmap) - 40)
        + bitmap
    )


def cropped_away():
    with pymupdf.open("pdf", make.pdf(("typed header", make.picture()))) as document:
        document[0].set_cropbox((0, 0, 500, 80))
        return document.tobytes()


def outlined():
    with pymupdf.open("pdf", make.pdf("The harbour lease expires in March")) as typed:
        drawing = typed[0].get_svg_image(text_as_path=True).encode()
    with (
        pymupdf.open("svg", drawing) as drawn,
        pymupdf.open("pdf", drawn.convert_to_pdf()) as document,
    ):
        document[0].insert_text((50, 20), "typed header")
        return document.tobytes()


PIXELS = {
    "a.png": make.picture,
    "scan.pdf": lambda: make.pdf(("", make.picture())),
    "header.pdf": lambda: make.pdf(("typed header", make.picture())),
    "pasted.docx": lambda: make.word((make.picture(), 6)),
    "inline.html": lambda: (
        b'<img src="data:image/png;base64,%s">' % base64.b64encode(make.picture())
    ),
    "pasted.rtf": lambda: rb"{\rtf1 x{\pict\pngblip %s}}" % make.picture().hex().encode(),
    "pasted.emf": emf,
    "exported.md": lambda: (
        b"[image1]: data:image/png;base64,%s\n\nmore" % base64.b64encode(make.picture())
    ),
    "cropped.pdf": cropped_away,
    "outlined.pdf": outlined,
}


@pytest.mark.parametrize("name", PIXELS)
def test_pixels_are_unread_until_they_are_viewed(tmp_path, name):
    scope = scanned(tmp_path, {name: PIXELS[name]()}, ocr=False)
    read_all(scope)
    assert "scope_view" in scope.report().files[0].issue
    assert scope.report().status == "INCOMPLETE"
    assert scope.view(name).png.startswith(b"\x89PNG")
    assert (scope.report().status, "image" in scope.report().kinds) == ("COMPLETE", True)


@needs_tesseract
def test_ocr_reads_pixels_and_says_so(tmp_path):
    scope = scanned(tmp_path, {name: PIXELS[name]() for name in ("header.pdf", "pasted.docx")})
    assert "[Read by OCR]\nThe harbour lease" in scope.read("header.pdf").text
    assert "harbour lease" in read_all(scope)["pasted.docx"]
    assert (scope.report().status, scope.report().kinds) == ("COMPLETE", ("ocr", "text"))


@needs_tesseract
def test_a_picture_that_ocr_cannot_read_stays_unread(tmp_path):
    noise = Image.frombytes("L", (90, 90), random.Random(1).randbytes(8100))
    scope = scanned(tmp_path, {"photo.png": make.saved(lambda out: noise.save(out, "PNG"))})
    assert read_all(scope) == {}
    assert "scope_view" in scope.report().files[0].issue


def test_markdown_keeps_its_lines_around_an_embedded_picture(tmp_path):
    example = "![](data:image/png;base64,iVBORw0KGgo...)\n"
    texts = read_all(
        scanned(tmp_path, {"a.md": PIXELS["exported.md"](), "b.md": example}, ocr=False)
    )
    assert texts == {"a.md": "[image1]:\n\nmore\n[Picture: embedded picture]\n", "b.md": example}


def test_logos_and_blank_pages_block_nothing(tmp_path):
    files = {
        "a.docx": make.word((make.logo(), 1)),
        "a.pdf": make.pdf(("one", make.logo()), "", "three"),
    }
    scope = scanned(tmp_path, files, ocr=False)
    assert "in-alt" in read_all(scope)["a.docx"]
    assert (scope.report().status, scope.report().figures_not_inspected) == ("COMPLETE", 2)


def scan_with(draw_more):
    """Return a scanned page that has a clean paragraph, and room for more below it."""
    page = Image.new("L", (1400, 1100), "white")
    page.paste(Image.open(io.BytesIO(make.picture())))
    draw_more(page)
    return make.saved(lambda out: page.save(out, "PNG"))


def shaded_table(page):
    draw = ImageDraw.Draw(page)
    for row, texts in enumerate([("Item", "Amount"), ("Freight", "1200"), ("Total", "4817")]):
        paper, ink = (40, "white") if row == 2 else (215, "black")
        for column, text in enumerate(texts):
            left, top = 60 + 500 * column, 600 + 90 * row
            draw.rectangle((left, top, left + 500, top + 90), paper, "black", 3)
            draw.text((left + 20, top + 20), text, ink, ImageFont.load_default(44))


def slanted_stamp(page):
    stamp = Image.new("L", (520, 150), "white")
    draw = ImageDraw.Draw(stamp)
    draw.rectangle((4, 4, 515, 145), outline=70, width=7)
    draw.text((35, 25), "VOID 4817", 70, ImageFont.load_default(88))
    page.paste(stamp.rotate(32, expand=True, fillcolor="white"), (500, 600))


@needs_tesseract
@pytest.mark.parametrize("draw_more", [shaded_table, slanted_stamp])
def test_a_scan_is_complete_only_if_ocr_read_all_of_it(tmp_path, draw_more):
    scope = scanned(tmp_path, {"invoice.png": scan_with(draw_more)})
    is_read = "4817" in read_all(scope)["invoice.png"]

    assert is_read or scope.report().status == "INCOMPLETE"
