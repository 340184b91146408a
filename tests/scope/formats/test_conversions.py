"""One document means the same in each format that an office program saves it in."""

import pytest

from tests.scope.formats.originals import sample
from tests.scope.formats.support import document, lines_of, text_of


def cells(line):
    return [cell.strip() for cell in line.strip("| ").split("|")]


@pytest.mark.parametrize("kind", ["docx", "doc", "odt", "rtf", "pdf"])
def test_a_contract_keeps_its_meaning(kind):
    name = f"contract.{kind}"
    lines = lines_of(name, sample(name))

    assert "1. Term" in lines
    assert any(line.startswith("2. ") and "Notice" in line for line in lines)
    assert "The fee is [Struck: waived] due." in lines
    assert "Up to 10^6 cells, at ≤µ" in lines
    assert [cells(line) for line in lines if "|" in line] == [
        ["Item", "Paid in", "Paid out"],
        ["Rent", "", "900"],
        ["Total", "", "901"],
    ]


@pytest.mark.parametrize("kind", ["docx", "doc", "odt", "rtf"])
def test_a_contract_keeps_its_header_and_comments(kind):
    name = f"contract.{kind}"
    text = text_of(name, sample(name))

    assert "in-header" in text
    assert "in-comment" in text


@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
def test_a_price_list_reads_as_its_user_sees_it(kind):
    name = f"prices.{kind}"
    text = text_of(name, sample(name))

    assert "250.50 EUR | 00417 | 2026-03-01 | 25%" in text
    assert "[Struck: withdrawn]" in text
    assert "(=SUM(A1:B1)*2)" in text
    assert "in-comment" in text
    assert "in-header" in text
    assert "[Sheet Prices]" in text
    assert "in-hidden" in text.partition("[Sheet Old, hidden]")[2]


@pytest.mark.parametrize("kind", ["pptx", "ppt", "odp"])
def test_a_talk_keeps_its_notes_and_says_which_slide_is_hidden(kind):
    name = f"talk.{kind}"
    lines = lines_of(name, sample(name))

    assert [line.endswith(", hidden]") for line in lines if "[Slide" in line] == [False, True]
    assert lines.count("[Notes]") == 1
    assert lines[lines.index("[Notes]") + 1] == "in-notes"


@pytest.mark.parametrize("kind", ["pptx", "odp"])
def test_slides_keep_their_numbers_and_struck_text(kind):
    name = f"agenda.{kind}"
    assert "1. Launch in [Struck: May]\n2. Hire\n" in text_of(name, sample(name))


def test_numbers_that_cannot_be_read_from_an_old_deck_are_a_gap():
    [gap] = document("agenda.ppt", sample("agenda.ppt")).gaps
    assert "numbered paragraphs" in gap
