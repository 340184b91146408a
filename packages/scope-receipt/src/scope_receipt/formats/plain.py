"""Plain text: its encoding, and its lines as an editor counts them, in a file of any size."""

import codecs
import io
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from typing import IO, NamedTuple

from receipt_core.text import marked_encoding
from scope_receipt.formats.base import Unreadable
from scope_receipt.formats.encoding import guess, is_binary, unmarked_utf16

BLOCK = 1 << 20
_HEAD = 8192
_ERRORS = "backslashreplace"  # a stray byte is shown, never dropped
_BINARY = "It is binary, in no format that can be read. Convert it to text or PDF, or exclude or waive it."


class Mark(NamedTuple):
    """Where a block begins, and all that is needed to start decoding there."""

    line: int
    column: int
    held: str  # in hex, the bytes of a character that the block before left unfinished
    state: int


_START = Mark(1, 0, "", 0)


class Layout(NamedTuple):
    encoding: str
    lines: int
    marks: Sequence[Mark] = ()  # of each block after the first
    doubt: str | None = None


def decode(data: bytes, hint: str | None = None) -> str:
    """Text in any encoding. A byte-order mark outranks the hint, and a wrong or unknown hint is passed over."""
    if marked := marked_encoding(data):
        return data.decode(marked, _ERRORS)
    for encoding in (_as_browsers_read(hint, data), "utf-8"):
        try:
            return data.decode(encoding)
        except (LookupError, ValueError):
            continue
    return data.decode(guess(data) or "cp1252", _ERRORS)


def _as_browsers_read(hint: str | None, data: bytes) -> str:
    """Programs label text with the narrow standard that their encoding extends, or with a default."""
    try:
        name = codecs.lookup(hint or "utf-8").name
    except (LookupError, ValueError):
        return "utf-8"
    if name in ("ascii", "iso8859-1", "cp1252"):
        return "utf-8" if _is_utf8(data) else "cp1252"
    return {"gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932", "euc_kr": "cp949"}.get(
        name, name
    )


def _is_utf8(data: bytes) -> bool:
    return len(data.decode("utf-8", "ignore").encode()) == len(data)


def survey(stream: IO[bytes]) -> tuple[str, int, Sequence[Mark]]:
    return survey_text(stream)[:3]


def survey_text(stream: IO[bytes], encoding: str | None = None) -> Layout:
    """Find the encoding and count the lines, or refuse a file that is not text."""
    stream.seek(0)
    head = stream.read(_HEAD)
    encoding = marked_encoding(head) or unmarked_utf16(head) or encoding
    if encoding:
        if is_binary(head.decode(encoding, "replace").replace("\ufffd", "\0").encode()):
            raise Unreadable(_BINARY)
        return _measure(stream, encoding, _ERRORS)
    if is_binary(head):
        raise Unreadable(_BINARY)
    try:
        return _measure(stream, "iso2022_jp_ext" if b"\x1b$B" in head else "utf-8", "strict")
    except UnicodeError:
        return _measure(stream, _legacy_encoding(stream), _ERRORS)


def _legacy_encoding(stream: IO[bytes]) -> str:
    """Judge by the blocks that are not ASCII, wherever in the file they are."""
    stream.seek(0)
    sample = b""
    while block := stream.read(BLOCK):
        if not block.isascii():
            if is_binary(block.replace(b"\0\0", b"")):  # a crash can leave a run of zeros in a log
                raise Unreadable(_BINARY)
            sample += block if len(sample) < BLOCK else b""
    if encoding := guess(sample):
        return encoding
    raise Unreadable(
        "It is binary, or text in an unknown encoding. Save it as UTF-8, or exclude or waive it."
    )


def _measure(stream: IO[bytes], encoding: str, errors: str) -> Layout:
    stream.seek(0)
    decoder = _decoder(encoding, errors)
    marks: list[Mark] = []
    line, column = 1, 0
    while True:
        block = stream.read(BLOCK)
        text = decoder.decode(block, final=len(block) < BLOCK)
        ends = text.count("\n")
        line, column = line + ends, len(text) - text.rfind("\n") - 1 + (0 if ends else column)
        if len(block) < BLOCK:
            return Layout(encoding, line if column else line - 1, marks)
        held, state = decoder.getstate()
        marks.append(Mark(line, column, held.hex(), state))


def _decoder(encoding: str, errors: str) -> io.IncrementalNewlineDecoder:
    """LF, CRLF and CR end a line and become LF. A form feed or U+2028 does not, whatever `splitlines` thinks."""
    return io.IncrementalNewlineDecoder(
        codecs.getincrementaldecoder(encoding)(errors), translate=True
    )


class Lines:
    """The lines of a surveyed file, with one block of it in memory. `fetch` gives the bytes at an offset."""

    def __init__(self, layout: Layout, fetch: Callable[[int, int], bytes]) -> None:
        self._encoding = layout.encoding
        self._marks = [_START, *layout.marks]
        self._fetch = fetch
        self._loaded: tuple[int, list[str]] = (-1, [])

    def units(self, first: int, offset: int, limit: int) -> Iterator[str]:
        """Each line from character `offset` of line `first` on, cut to `limit` characters."""
        begin = bisect_right(self._marks, (first, offset), key=lambda mark: mark[:2]) - 1
        mark = self._marks[begin]
        skip, offset = first - mark.line, offset - (mark.column if first == mark.line else 0)
        line, given = (
            "",
            False,
        )  # a line may span blocks, and is given as soon as it reaches the limit
        for number in range(begin, len(self._marks)):
            rows = self._rows(number)
            for index in range(skip, len(rows)):
                ends = index < len(rows) - 1
                if not given:
                    line = (line + rows[index][offset : offset + limit] + "\n" * ends)[:limit]
                    if given := ends or len(line) == limit:
                        yield line
                if ends:
                    line, given = "", False
                offset = 0
            skip = 0
        if line and not given:
            yield line

    def _rows(self, number: int) -> list[str]:
        loaded = self._loaded
        if loaded[0] != number:
            decoder, mark = _decoder(self._encoding, _ERRORS), self._marks[number]
            if number:
                decoder.setstate((bytes.fromhex(mark.held), mark.state))
            text = decoder.decode(
                self._fetch(number * BLOCK, BLOCK), final=number == len(self._marks) - 1
            )
            loaded = self._loaded = (number, text.split("\n"))
        return loaded[1]
