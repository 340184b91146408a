import base64
import io
import random
import struct

import pymupdf
import pytest
from PIL import Image

from scope_receipt import formats, limits
from scope_receipt.formats.pdf import reader as pdf_format
from tests.scope import documents as make
from tests.scope.documents import needs_tesseract, read_all, scanned, unzipped, zipped

EXPECTED = {
    "docx": (
        make.word,
        "# Lease|1. first clause|2. second clause|in-hidden|by Reviewer] in-comment|in-header|in-footer|in-box"
        "|[Deleted by Counsel: in-deletion]|in-unknown-markup|in-footnote",
    ),
    "xlsx": (
        make.workbook,
        "2026-03-01|D1: 25%|(=D1*2)|in-comment|in-header|[Sheet Old, hidden]|B2: in-hidden",
    ),
    "pptx": (
        make.deck,
        "[Slide 1]|in-title|[Notes]\nin-notes|[Slide 2, hidden]|in-chart|in-category",
    ),
    "odt": (make.opendocument, "in-body|[Comment: in-comment]|2026-03-01|[Header: in-header]"),
    "epub": (make.epub, "in-chapter|in-unlisted"),
    "eml": (make.mail, "Subject: in-subject é|in-body|in-html|in-attachment"),
    "pdf": (make.annotated_pdf, "in-page|in-note|signer: in-field|in-embedded|in-pinned-file"),
    "rtf": (
        lambda: make.RTF,
        "[Header: in-header]|café € 日|in-note|[Deleted: in-deletion]|in-unknown",
    ),
    "html": (lambda: make.HTML, "in-title|café & in-hidden|in-comment|in-alt|in-script"),
    "ipynb": (lambda: make.NOTEBOOK.encode(), "in-code|in-stream|in-html|Oops: in-error"),
}


@pytest.mark.parametrize("kind", EXPECTED)
@pytest.mark.parametrize("cache", [True, False])
def test_a_document_gives_up_all_its_text(tmp_path, kind, cache):
    build, expected = EXPECTED[kind]
    scope = scanned(tmp_path, {f"Pièce 1.{kind.upper()}": build()}, cache=cache)
    text = "".join(read_all(scope).values())
    assert [wanted for wanted in expected.split("|") if wanted not in text] == []
    assert scope.report().status == "COMPLETE"
    assert b"in-" not in (scope.state / "receipts.sqlite3").read_bytes().replace(b"built-in", b"")
    assert (scope.state / "cache.sqlite3").exists() == cache


def test_mail_with_blanks_after_its_headers_is_still_decoded(tmp_path):
    assert (
        "in-attachment"
        in read_all(scanned(tmp_path, {"a.eml": make.mail().replace(b"base64\n", b"base64 \n")}))[
            "a.eml!/note.txt"
        ]
    )


def test_content_decides_before_the_name_and_tables_are_rows(tmp_path):
    texts = read_all(scanned(tmp_path, {"lease.txt": make.word(), "page": b"<html>" + make.HTML}))
    assert "| Rent | 900 |" in texts["lease.txt"]
    assert "| Rent | 900" in texts["page"]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        *(
            (encoding, "Größe: 5 €\n")
            for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252")
        ),
        ("cp932", "名前と住所を確認してください。\n"),
        ("gbk", "请在合同上签字并注明日期。\n"),
        ("cp1251", "Договор аренды вступает в силу с момента подписания.\n"),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_text_reads_alike_however_it_was_saved(tmp_path, encoding, text, ending):
    clean = f"{text}form\ffeed\nlast"
    scope = scanned(tmp_path, {"notes": clean.replace("\n", ending).encode(encoding)})
    assert (scope.inventory().files[0].units, read_all(scope)["notes"]) == (3, clean)


def test_archives_nest_and_their_clutter_blocks_nothing(tmp_path):
    legacy = zipped({"Gr__e.txt": "legacy"}).replace(b"Gr__e", "Größe".encode("cp437"))
    outer = zipped(
        {
            "in/legacy.zip": legacy,
            "__MACOSX/._a": b"\0",
            "re\u0301sume\u0301.txt": "nfd",
            "x.log": ".",
        }
    )
    scope = scanned(
        tmp_path, {"outer.zip": outer, ".DS_Store": b"\0", "~$lease.docx": b"\0"}, exclude=["*.log"]
    )
    assert scope.read("outer.zip!/résumé.txt").text == "nfd"
    assert read_all(scope) == {"outer.zip!/in/legacy.zip!/Größe.txt": "legacy"}
    report = scope.report()
    assert (report.status, report.excluded) == ("COMPLETE", ("outer.zip!/x.log",))
    assert [skipped.path for skipped in report.skipped] == [
        ".DS_Store",
        "outer.zip!/__MACOSX",
        "~$lease.docx",
    ]


def nested(depth):
    return zipped({"a.zip": nested(depth - 1)}) if depth > 1 else zipped({"a.txt": "deep"})


def with_entities():
    bomb = '<!DOCTYPE d [<!ENTITY e SYSTEM "note.txt">]><document>&e;</document>'
    return zipped(unzipped(make.word()) | {"word/document.xml": bomb})


@pytest.mark.parametrize(
    ("name", "build", "cause"),
    [
        ("a.pdf", lambda: b"", "zero bytes"),
        ("a.pdf", lambda: b"%PDF-1.7\n1 0 obj", "broken"),
        (
            "a.pdf",
            lambda: make.pdf("x", encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="x"),
            "password",
        ),
        ("a.docx", lambda: make.word()[:2000], "broken"),
        ("a.docx", with_entities, "EntitiesForbidden"),
        ("a.bin", lambda: bytes(range(256)) * 9, "binary"),
        ("a.rtf", lambda: make.RTF[:-20], "cut short"),
        ("a.zip", lambda: nested(6), "limit of 5 archives"),
    ],
)
def test_what_cannot_be_read_blocks_with_its_cause_until_waived(tmp_path, name, build, cause):
    scope = scanned(tmp_path, {name: build(), "fine.txt": "fine", "five.zip": nested(5)})
    read_all(scope)
    [blocking] = [file for file in scope.report().files if file.blocks]
    assert cause in blocking.issue
    assert "waive" in blocking.issue
    scope.waive(blocking.path, "seen elsewhere")
    assert scope.report().status == "COMPLETE"


def test_an_archive_that_expands_too_far_is_refused_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_FLOOR", 100_000)
    files = (
        scanned(tmp_path, {"a.zip": zipped({"bomb": "0" * 5_000_000, "ok": "fine"})})
        .inventory()
        .files
    )
    assert [(file.path, file.issue) for file in files] == [
        ("a.zip!/bomb", limits.EXPANDS),
        ("a.zip!/ok", None),
    ]


def test_without_the_extra_a_pdf_names_the_install_command(tmp_path, monkeypatch):
    monkeypatch.setattr(pdf_format, "find_spec", lambda name: None)
    assert (
        "scope-receipt[pdf]" in scanned(tmp_path, {"a.pdf": make.pdf("x")}).report().files[0].issue
    )


def test_text_that_can_no_longer_be_extracted_is_named_and_a_rescan_clears_it(
    tmp_path, monkeypatch
):
    scope = scanned(tmp_path, {"a.pdf": make.pdf("x")}, cache=False)
    with monkeypatch.context() as patch:
        patch.setattr(pdf_format, "find_spec", lambda name: None)
        assert read_all(scope) == {}
    assert ("needs PyMuPDF" in scope.report().files[0].issue, " scan " in scope.report().next) == (
        True,
        True,
    )
    scope.scan(tmp_path / "room")
    assert read_all(scope) == {"a.pdf": "x\n"}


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


@pytest.mark.parametrize("kind", sorted(EXPECTED.keys() - {"pdf"}))
def test_a_mangled_document_is_read_or_refused(kind):
    chance, sound = random.Random(kind), EXPECTED[kind][0]()

    def mangle(data):
        start, end = sorted(chance.randrange(len(data) + 1) for _ in range(2))
        return (
            data[:start]
            + chance.choice([b"", b"\0", b"9" * 30, b"<", b"{", data[start:end] * 2])
            + data[start + 9 :]
        )

    read = 0
    for _ in range(25):
        parts = unzipped(sound) if sound.startswith(b"PK") else {}
        data = (
            zipped({n: mangle(p) if chance.random() < 0.15 else p for n, p in parts.items()})
            if parts
            else mangle(sound)
        )
        try:
            found = formats.extract(io.BytesIO(data), f"a.{kind}")
        except formats.Unreadable:
            continue
        read += 1
        assert isinstance(found, str) or all(
            line.endswith("\n") and "\0" not in line for line in found.units
        )
    assert read
