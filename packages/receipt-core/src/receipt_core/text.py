"""Reading text as editors save it, and showing it so that it stays text."""

import codecs
import re
from collections.abc import Sequence

from receipt_core.errors import ReceiptError

# UTF-32 comes first: its little-endian mark starts with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# What can move a cursor, break a line or reorder the characters on it.
_CONTROLS = "\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff"


def marked_encoding(head: bytes) -> str | None:
    """The encoding that a byte-order mark announces."""
    return next((encoding for mark, encoding in _MARKS if head.startswith(mark)), None)


def decode_settings(data: bytes, name: str) -> str:
    """Decode a settings or data file: UTF-8, or what its byte-order mark says. Line ends become LF."""
    encoding = marked_encoding(data) or "utf-8"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ReceiptError(
            f"{name}, line {line}: the text is not valid Unicode. Save the file as UTF-8."
        ) from None
    if "\0" in text:
        raise ReceiptError(
            f"{name} is binary, or UTF-16 without a byte-order mark. Save the file as UTF-8."
        )
    return text.replace("\r\n", "\n").replace("\r", "\n")


def printable(text: str) -> str:
    """Spell out control characters, but keep line feeds and tabs."""
    return re.sub(f"[{_CONTROLS}]", lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str) -> str:
    """As `printable`, for a name or other text that must not start a line of its own."""
    return printable(text).replace("\n", "\\n")


def markdown(text: str) -> str:
    """One line that Markdown shows as it is, in a paragraph, a list item or a table cell."""
    return re.sub(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])|^[#+=-]", r"\\\g<0>", one_line(text))


def join_some(names: Sequence[str], most: int, separator: str = ", ") -> str:
    """The first `most` names, and a count of the rest."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return separator.join(names[:most]) + more


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
