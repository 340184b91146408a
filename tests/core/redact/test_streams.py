"""Text that comes in pieces, with colours, or for a second time."""

from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from receipt_core.redact import MARK, Redactor, redact, strip_escapes
from tests.core.redact.samples import KEY, TOKENS, noise


def test_colour_codes_do_not_shield_a_secret():
    token = TOKENS["github"]
    text = (
        f"\x1b[1mbold\x1b[0m\n{token[:2]}\x1b[31m{token[2:9]}\x1b]8;;x\x07{token[9:]}\x1b(B\x1b[m!"
    )
    assert redact(text) == f"\x1b[1mbold\x1b[0m\n{MARK}!"
    assert strip_escapes("a\x1b]0;no end\nb") == "a0;no end\nb"


def test_given_values_are_hidden_even_when_they_overlap_or_span_lines():
    secrets = ["abcdef", "defghi", "line one\nline two", "", "x", "DACT"]
    assert redact("x abcdefghi, line one\nline two", secrets) == f"x {MARK}, {MARK}\n{MARK}"
    assert redact(MARK, secrets) == MARK


PIECES = [
    *TOKENS.values(),
    *KEY,
    MARK,
    "password",
    "API_KEY",
    "token",
    "Authorization",
    "Bearer ",
    "hunter2",
    "known",
]
PIECES += ["DB_PASSWORD=", "password: |", "name: API_KEY", "value: ", "  ", "Digest a=", "[", "/"]
PIECES += ["://", "\x1b[31m", "\x1b", "\r\n", "\\n", ": ", " = ", *"\n\n\n =:\"'@\\,(é", noise(12)]
texts = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@settings(max_examples=300)
@given(texts)
def test_redaction_is_idempotent_and_keeps_lines(text):
    once = redact(text, ["known"])
    assert redact(once, ["known"]) == once
    for before, after in zip(text.split("\n"), once.split("\n"), strict=True):
        assert before == after or MARK in after


@settings(max_examples=200)
@given(texts, st.lists(st.integers(0, 600)))
def test_chunking_makes_no_difference(text, cuts):
    redactor = Redactor(["known"])
    streamed = [redactor.feed(text[start:end]) for start, end in pairwise([0, *sorted(cuts), None])]
    assert "".join(streamed) + redactor.finish() == redact(text, ["known"])
