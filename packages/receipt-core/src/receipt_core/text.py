"""Reading text as editors save it, and showing it so that it stays text."""

import codecs
import re
from collections.abc import Sequence

from receipt_core.errors import ReceiptError

# UTF-32 comes first, as its little-endian mark starts with that of UTF-16.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# What can move a cursor, break a line or reorder the characters on it.
_CONTROL = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
_MARKDOWN_SYNTAX = (
    r"[\\`*\[\]<>|~&$]"
    r"|(?<![^\W_])_|_(?![^\W_])"  # an underscore, unless it is within a word
    r"|^[#+=-]"  # what would start a heading or a list
)


def marked_encoding(head: bytes) -> str | None:
    """Return the encoding that a file's byte-order mark announces, if it has one."""
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if head.startswith(mark):
            return encoding
    return None


def decode_settings(data: bytes, name: str) -> str:
    """Decode the file `name` as UTF-8, or as its byte-order mark says. Line ends become LF."""
    advice = "Save the file as UTF-8."
    try:
        text = data.decode(marked_encoding(data) or "utf-8")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        message = f"{name}, line {line}: the text is not valid Unicode. {advice}"
        raise ReceiptError(message) from None
    if "\0" in text:
        raise ReceiptError(f"{name} is binary, or UTF-16 without a byte-order mark. {advice}")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def printable(text: str) -> str:
    """Spell out control characters as escapes, but keep line feeds and tabs."""
    return re.sub(_CONTROL, lambda match: match[0].encode("unicode_escape").decode(), text)


def one_line(text: str) -> str:
    """Spell out line feeds too, for a name or other text that must not start a line of its own."""
    return printable(text).replace("\n", "\\n")


def markdown(text: str) -> str:
    """Return one line that Markdown shows as it is, in a paragraph, a list or a table cell."""
    return re.sub(_MARKDOWN_SYNTAX, r"\\\g<0>", one_line(text))


def join_some(names: Sequence[str], limit: int, separator: str = ", ") -> str:
    """Join the first `limit` names, and say how many more there are."""
    shown = separator.join(names[:limit])
    if len(names) > limit:
        return f"{shown} and {len(names) - limit:,} more"
    return shown


def plural(count: int, noun: str) -> str:
    """Return `1 file` or `2,000 files`."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}s"
