"""Choosing between what a file declares, what the user names and what chardet guesses."""

import codecs
import re

from receipt_core.text import marked_encoding
from scope_receipt.formats.base import Unreadable
from scope_receipt.formats.encoding import RARE_ENCODINGS, UNDECODABLE, Guess, guess_encodings

SAMPLE_BYTES = 1 << 20

# A reading that chardet scores above this share of the best one's score is as good as tied.
_TIE = 0.85
# A few Western accents tie with many code pages, whose own text would beat this one by far. Only
# Turkish and Baltic text can be as close to it as that.
_WESTERN = "cp1252"
_CLOSE_TO_WESTERN = ("cp1254", "cp1257")
# Programs label text with the narrow standard that their encoding extends, as browsers know.
_SUPERSETS = {
    "iso8859-1": "cp1252",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
}
_BINARY = (
    "It is binary, in no format that can be read. Convert it to text or PDF, or exclude or "
    "waive it."
)


class UnsureEncoding(Unreadable):
    """Two encodings fit the bytes about equally well, and they give different text."""

    def __init__(self, likeliest: str, rival: str, can_be_named: bool = False) -> None:
        way_out = "save it as UTF-8"
        if can_be_named:
            way_out = f"scan again with the right one, as `--encoding {rival}`, or {way_out}"
        super().__init__(
            f"its encoding is unclear, and may be {likeliest} or {rival}; {way_out}, or exclude "
            "or waive it"
        )
        self.likeliest = likeliest
        self.rival = rival


def telling_lines(data: bytes) -> bytes:
    """Return the lines that say something about the encoding. ASCII reads alike in all of them."""
    if _is_ascii_text(data):
        return b""
    return b"".join(line for line in data.splitlines(keepends=True) if not _is_ascii_text(line))


def choose_encoding(sample: bytes, named: str | None = None) -> str:
    """Return the encoding of a file with these telling lines. Raises `Unreadable`.

    A name counts for any file that is not Unicode, so that one name can serve a mixed folder.
    """
    if not sample:
        return "utf-8"
    # After a blank line, a table that starts with "BMI" is not taken for a bitmap.
    guesses = guess_encodings(b"\n\n" + sample)
    if not guesses:
        raise Unreadable(_BINARY)
    best = guesses[0]
    if len(guesses) == 1 and best.encoding.startswith("utf"):
        return best.encoding
    if named:
        return named
    preferred, *rivals = _tied(guesses)
    text = sample.decode(preferred, UNDECODABLE)
    for rival in rivals:
        if sample.decode(rival, UNDECODABLE) != text:
            raise UnsureEncoding(preferred, rival)
    return preferred


def decode_text(data: bytes, declared: str | None = None) -> str:
    """Decode a text that may declare its encoding, as a page or a mail does.

    Raises `Unreadable` if it is binary, or declares nothing and its encoding is unclear.
    """
    encoding = marked_encoding(data) or choose_encoding(telling_lines(data), _codec(declared))
    return data.decode(encoding, UNDECODABLE)


def _is_ascii_text(data: bytes) -> bool:
    """Tell ASCII from UTF-16 and ISO-2022-JP too, whose bytes are also below 128."""
    return data.isascii() and b"\0" not in data and b"\x1b$" not in data


def _tied(guesses: list[Guess]) -> list[str]:
    """Return the encodings that fit about equally well, with the one to prefer first."""
    best, *others = guesses
    tied = [best.encoding]
    for other in others:
        if other.confidence > _TIE * best.confidence and other.encoding not in RARE_ENCODINGS:
            tied.append(other.encoding)
    if _WESTERN in tied:
        return [_WESTERN, *(encoding for encoding in tied if encoding in _CLOSE_TO_WESTERN)]
    return tied


def _codec(label: str | None) -> str | None:
    """Return the codec that a label means, or None for one that is unknown or says nothing."""
    if not label or re.match(r"(?i)utf|(us-)?ascii", label):
        return None
    try:
        b"a".decode(label, "ignore")  # this refuses codecs such as "zlib", which are not for text
    except (LookupError, ValueError):
        return None
    name = codecs.lookup(label).name
    return _SUPERSETS.get(name, name)
