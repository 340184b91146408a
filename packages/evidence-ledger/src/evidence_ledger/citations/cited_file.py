"""A cited file as it is now, and hashes by which its lines can be recognised without their text."""

import stat
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from receipt_core.budget import clip
from receipt_core.digest import digest, digest_file
from receipt_core.errors import ReceiptError
from receipt_core.text import marked_encoding

MAX_TEXT_BYTES = 16 << 20  # a larger file can be cited only as a whole
NEIGHBOURS = 8  # lines remembered on each side, to tell the cited lines from their copies
TOP_LEVEL = 0  # the scope of a line that sits under no other

_EDGE_OF_FILE = 0  # stands in for a neighbour
_EXCERPT_LINES = 8
_EXCERPT_BYTES = 400
_REDACTED_LINES = 200  # on each side of an excerpt
_REDACTED_CHARACTERS = 20_000  # of a line
_BASE = 1_000_000_007_000_003  # of the rolling hash
_PRIME = (1 << 61) - 1


class _Header(NamedTuple):
    """A line that more deeply indented ones sit under."""

    indent: int
    scope: int


class CitedFile:
    """A file, whatever its encoding and line ends. Lines count from 0, and `end` is exclusive."""

    def __init__(self, path: Path) -> None:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise ReceiptError(f"{path} is not a regular file.")
        self._text = None
        if status.st_size <= MAX_TEXT_BYTES:
            self._text = _decode(path.read_bytes())
        self.is_text = self._text is not None
        self.digest = digest_file(path) if self._text is None else digest(self._text)

    @cached_property
    def lines(self) -> list[str]:
        """The lines of a text file. A binary one has none."""
        if not self._text:
            return []
        return self._text.removesuffix("\n").split("\n")

    def digest_of(self, start: int, end: int) -> str:
        """Return the digest of these lines."""
        return digest("\n".join(self.lines[start:end]))

    def excerpt(self, start: int, end: int) -> str | None:
        """Return the start of these lines, with its secrets redacted."""
        from receipt_core.redact import redact  # noqa: PLC0415 (slow, and hooks seldom need it)

        stop = min(end, start + _EXCERPT_LINES)
        shown = redact("\n".join(self.lines[start:stop])[:_REDACTED_CHARACTERS])
        # The middle of a private key looks harmless without the lines around it.
        around = self.lines[max(0, start - _REDACTED_LINES) : stop + _REDACTED_LINES]
        if shown not in redact("\n".join(line[:_REDACTED_CHARACTERS] for line in around)):
            return "[REDACTED]"
        if stop < end:
            shown += "\n…"
        return clip(shown, _EXCERPT_BYTES) or None

    def key(self, start: int, end: int) -> int:
        """Return a hash of these lines, by which `find` can spot them again."""
        shift = pow(_BASE, end - start, _PRIME)
        return (self._rolling[end] - self._rolling[start] * shift) % _PRIME

    def find(self, key: int, count: int) -> list[int]:
        """Return the start of each run of `count` lines that has this key, in one pass."""
        shift = pow(_BASE, count, _PRIME)
        rolling = self._rolling
        starts = []
        for start in range(len(rolling) - count):
            if (rolling[start + count] - rolling[start] * shift) % _PRIME == key:
                starts.append(start)
        return starts

    def above(self, start: int) -> list[int]:
        """Return the hashes of the nearest lines above that are not blank, nearest first."""
        position = self._filled_before[start]
        hashes = self._filled_hashes[max(0, position - NEIGHBOURS) : position]
        return [*reversed(hashes), _EDGE_OF_FILE][:NEIGHBOURS]

    def below(self, end: int) -> list[int]:
        """Return the hashes of the nearest lines below that are not blank, nearest first."""
        position = self._filled_before[end]
        hashes = self._filled_hashes[position : position + NEIGHBOURS]
        return [*hashes, _EDGE_OF_FILE][:NEIGHBOURS]

    def scope(self, start: int, end: int) -> int:
        """Return the scope of the first of these lines that is not blank."""
        for number in range(start, min(end, start + 20)):
            if self.lines[number].strip():
                return self.scopes[number]
        return self.scopes[start]

    @cached_property
    def scopes(self) -> list[int]:
        """For each line, a hash of the lines that it sits under: its branch, function and class."""
        scopes = []
        headers = [_Header(indent=-1, scope=TOP_LEVEL)]
        for line in self.lines:
            if not any(map(str.isalnum, line)):  # a blank or a lone brace names nothing
                scopes.append(headers[-1].scope)
                continue
            indent = len(line) - len(line.lstrip())
            while headers[-1].indent >= indent:
                headers.pop()
            scope = headers[-1].scope
            scopes.append(scope)
            headers.append(_Header(indent, _hash(line, scope)))
        return scopes

    @cached_property
    def _rolling(self) -> list[int]:
        """For each line, and for the file's end, a hash of all the lines before it."""
        hashes = [0]
        for line in self.lines:
            hashes.append((hashes[-1] * _BASE + _hash(line) + 1) % _PRIME)
        return hashes

    @cached_property
    def _filled_hashes(self) -> list[int]:
        return [_hash(line) for line in self.lines if line.strip()]

    @cached_property
    def _filled_before(self) -> list[int]:
        """For each line, and for the file's end, how many lines before it are not blank."""
        return list(accumulate((bool(line.strip()) for line in self.lines), initial=0))


def _hash(line: str, seed: int = 0) -> int:
    return crc32(line.encode("utf-8", "surrogatepass"), seed)


def _decode(data: bytes) -> str | None:
    """Return a file's text with plain line ends, or None for a binary file."""
    try:
        # Bytes that are not UTF-8 stay distinct, so that an edit to them is seen.
        text = data.decode(marked_encoding(data) or "utf-8", "surrogateescape")
    except UnicodeDecodeError:
        return None
    if "\0" in text:
        return None
    line_end = "\r\n" if "\n" in text else "\r"
    return text.replace(line_end, "\n")
