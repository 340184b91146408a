"""Private key blocks."""

import pytest

from receipt_core.redact import MARK, Redactor, redact
from tests.core.redact.samples import KEY, KEY_BEGIN, KEY_BODY, KEY_END, noise


@pytest.mark.parametrize(
    "form", ["{}", "{}\r", "    {}", "E       + {}", r'  "{}\n"', "2026-01-02T03:04:05Z app | {}"]
)
def test_a_private_key_is_hidden_line_by_line(form):
    text = "\n".join([*map(form.format, KEY), "FAILED"])
    expected = [KEY_BEGIN, *[MARK] * len(KEY_BODY), KEY_END]
    assert redact(text) == "\n".join([*map(form.format, expected), "FAILED"])


@pytest.mark.parametrize("gap", [r"\n", r"\\r\\n", " "])
def test_a_private_key_on_one_line_is_hidden(gap):
    hidden = gap.join([KEY_BEGIN, MARK, KEY_END])
    assert redact(f"got '{gap.join(KEY)}' here") == f"got '{hidden}' here"


def test_an_encrypted_key_is_hidden_after_its_headers():
    headers = [KEY_BEGIN, "Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC,0123456789ABCDEF", ""]
    assert redact("\n".join(headers + KEY_BODY)).split("\n") == headers + [MARK] * len(KEY_BODY)


def test_a_key_that_is_cut_short_does_not_swallow_the_log():
    rest = ["FAILED tests/test_a.py::test_b", noise(64)]
    assert redact("\n".join(KEY[:3] + rest)).split("\n") == [KEY_BEGIN, MARK, MARK, *rest]


def test_a_key_whose_start_was_skipped_is_hidden():
    redactor = Redactor()
    redactor.skip()
    rest_of_body = KEY_BODY[1:]
    redacted = redactor.feed("\n".join([*rest_of_body, KEY_END]) + "\n")
    assert redacted.splitlines() == [MARK] * len(rest_of_body) + [KEY_END]
