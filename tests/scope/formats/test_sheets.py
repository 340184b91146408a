import struct
from datetime import date

import openpyxl
import pytest
from openpyxl.utils.datetime import MAC_EPOCH

from tests.scope.documents import saved, zipped
from tests.scope.formats.support import lines_of, relationships, workbook_with


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (1200, "[$€-407] #,##0.00", "€ 1200.00"),
        (1200, '"$"#,##0', "$1200"),
        (417, "00000", "00417"),
        (5551234567, "(000) 000-0000", "(555) 123-4567"),
        (4_200_000, '0.0,,"m"', "4.2m"),
        (500, '0 "Dr";0 "Cr"', "500 Dr"),
        (-500, '0 "Dr";0 "Cr"', "500 Cr"),
        (-500, "0;(0)", "(500)"),
        (-500, "0;[Red]0", "-500"),
        (0, '0;-0;"nil"', "nil"),
        (7, ";;;", "[Value: 7]"),
        (150, '[>100]0 "high";0 "low"', "150 high"),
        (2.675, "0.00", "2.68"),
        (0.125, "0.0%", "12.5%"),
        (1.5, "# ?/?", "1 1/2"),
        (12345, "0.00E+00", "1.23E+04"),
        (1.5, "[h]:mm", "36:00"),
        (0.75, "h:mm AM/PM", "6:00 PM"),
        (46082, "d mmm yyyy", "1 Mar 2026"),
        ("Rent", '@" (net)"', "Rent (net)"),
    ],
)
def test_a_cell_is_shown_as_its_format_says(value, code, shown):
    book = openpyxl.Workbook()
    book.active["A1"] = value
    book.active["A1"].number_format = code

    assert lines_of("a.xlsx", saved(book.save))[1] == f"A1: {shown}"


def test_dates_that_count_from_1904_are_the_same_days():
    book = openpyxl.Workbook()
    book.epoch = MAC_EPOCH
    book.active["A1"] = date(2026, 3, 1)

    assert lines_of("a.xlsx", saved(book.save))[1] == "A1: 2026-03-01"


@pytest.mark.parametrize(
    ("first", "below"),
    [
        ("A1*2", "A2*2"),
        ("$A$1+A$1+$A1", "$A$1+A$1+$A2"),
        ("SUM(A:A,1:1)", "SUM(A:A,2:2)"),
        ('LOG10(A1)+LEN("A1")', 'LOG10(A2)+LEN("A1")'),
        ("'Q1 A1'!A1", "'Q1 A1'!A2"),
    ],
)
def test_a_formula_that_was_filled_down_stands_in_each_cell(first, below):
    formula = f'<f t="shared" si="0" ref="B1:B2">{first}</f>'
    data = workbook_with(
        f'<row r="1"><c r="B1">{formula}<v>1</v></c></row>'
        '<row r="2"><c r="B2"><f t="shared" si="0"/><v>2</v></c></row>'
    )

    assert lines_of("a.xlsx", data)[1:3] == [f"B1: 1 (={first})", f"B2: 2 (={below})"]


def record(kind, *fields):
    """Pack a short record of [MS-XLSB]. A number takes four bytes, and a text has its length."""
    body = b""
    for field in fields:
        if isinstance(field, str):
            body += struct.pack("<I", len(field)) + field.encode("utf-16-le")
        elif isinstance(field, int):
            body += struct.pack("<I", field)
        else:
            body += field
    head = bytes([kind]) if kind < 128 else bytes([kind % 128 + 128, kind // 128])
    return head + bytes([len(body)]) + body


def test_a_binary_workbook_has_formats_formulas_and_comments():
    a1_times_two = b"\x44" + struct.pack("<IH", 0, 0xC000) + b"\x1e\x02\0" + b"\x05"
    sheet = [
        record(0, 0, bytes(21)),
        record(5, 0, 1, struct.pack("<d", 417)),
        record(7, 1, 0, 0),
        record(9, 2, 0, struct.pack("<d2x", 834), len(a1_times_two), a1_times_two, 0),
    ]
    styles = [
        record(44, struct.pack("<H", 164), "00000"),
        record(617, 2),
        record(47, struct.pack("<3H10x", 0, 0, 0)),
        record(47, struct.pack("<3H10x", 0, 164, 0)),
    ]
    comments = [record(632, "Reviewer"), record(635, 0, 0, 0, 1, 1), record(637, b"\0", "Why?")]
    parts = {
        "[Content_Types].xml": "<Types/>",
        "xl/workbook.bin": record(156, 1, 1, "worksheet", "Prices"),
        "xl/_rels/workbook.bin.rels": relationships(
            worksheet="sheet.bin", styles="styles.bin", sharedStrings="strings.bin"
        ),
        "xl/_rels/sheet.bin.rels": relationships(comments="comments.bin"),
        "xl/sheet.bin": b"".join(sheet),
        "xl/styles.bin": b"".join(styles),
        "xl/strings.bin": record(19, b"\0", "Größe"),
        "xl/comments.bin": b"".join(comments),
    }

    assert lines_of("a.xlsb", zipped(parts)) == [
        "[Sheet Prices, hidden]",
        "A1: 00417 | Größe | 834 (=A1*2)",
        "[Comment B1 by Reviewer] Why?",
    ]
