"""Turning any amount of raw output into a `Log`, in bounded memory.

Output is cut into blocks at fixed offsets, so the result does not depend on how it arrived. Only the lines that are
kept are decoded and redacted, which is what makes a flood cheap.
"""

import codecs
import re
from bisect import bisect_left
from collections import deque
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import BinaryIO, NamedTuple

from failure_lens.logs.log import Log
from receipt_core.redact import Redactor, redact, strip_escapes
from receipt_core.text import marked_encoding

_BLOCK = 1 << 16
# What is kept of each part, in bytes. A line costs `_LINE_COST` more, so that short lines are bounded too.
_HEAD, _MIDDLE, _TAIL = 5_000_000, 3_000_000, 3_000_000
_LINE_COST = 24
_STORED = 1_000_000
_BEFORE, _AFTER = 15, 40  # lines around an error

_LONGEST_LINE = 16_000  # characters; a longer line keeps `_LINE_END` at each end
_LINE_END = 3_000
_CUT = "\0"  # stands for the middle of a line that was too long even to hold; the output's own NULs are dropped
_CUT_MARGIN = 8_000  # half a secret cannot be recognised, so nothing this near to a cut is shown

# A block is searched for the pattern only if it has one of the words.
_WORDS = (
    b"error",
    b"fail",
    b"panic",
    b"exception",
    b"fatal",
    b"assert",
    b"traceback",
    b"undefined",
    b"not ok",
    b"____ ",
)
_SIGNS = (b".go:", b".py:", b"--> ", b"*** ", "●".encode(), "✖".encode(), b"segmentation")
_TROUBLE = (
    rb"(?:error|fail(?:ed|ure)?|panic(?:ked)?|exception|fatal)(?![\w/-]|\.\w)|assert(?:ion)?\b|traceback \(|not ok"
    rb"|undefined (?:ref|sym)|____ |\.go:\d+:|\.py:\d+:\d|--> |\*\*\* |segmentation|\xe2\x97\x8f|\xe2\x9c\x96"
)


class _Lines(NamedTuple):
    """Consecutive raw lines, each with its line feed."""

    first: int
    data: bytes
    size: int  # in lines

    @property
    def cost(self) -> int:
        return len(self.data) + _LINE_COST * self.size


class Capture:
    """Keeps the head, the tail, and what lies around the errors between them."""

    def __init__(self, root: Path | None, secrets: Iterable[str] = ()) -> None:
        self._root = _root_pattern(root) if root else None
        self._redactor = Redactor(secrets)
        self._unread = bytearray()
        self._open_line = b""
        self._total = 0
        self._head: list[_Lines] = []
        self._middle = _Errors()
        self._tail: deque[_Lines] = deque()
        self._head_room, self._tail_room = _HEAD, _TAIL

    def feed(self, data: bytes) -> None:
        self._unread += data.replace(b"\0", b"")
        while len(self._unread) >= _BLOCK:
            self._split(bytes(self._unread[:_BLOCK]))
            del self._unread[:_BLOCK]

    def finish(self) -> Log:
        self._split(bytes(self._unread))
        if self._open_line:
            self._split(b"\n")
        lines: list[str] = []
        numbers: list[int] = []
        for part in chain(self._head, self._middle.kept, self._tail):
            if numbers and part.first != numbers[-1] + 1:
                self._redactor.skip()
            lines += self._clean(part.data)
            numbers += range(part.first, part.first + part.size)
        return Log(lines, numbers, self._total, truncated=len(lines) < self._total)

    def _split(self, block: bytes) -> None:
        ended, newline, rest = block.rpartition(b"\n")
        if newline:
            self._keep(self._open_line + ended + newline)
            self._open_line = b""
        self._open_line += rest
        if len(self._open_line) > 2 * _BLOCK:
            self._open_line = (
                self._open_line[: _BLOCK // 2] + _CUT.encode() + self._open_line[-_BLOCK // 2 :]
            )

    def _keep(self, data: bytes) -> None:
        part = _Lines(self._total + 1, data, data.count(b"\n"))
        self._total += part.size
        if self._head_room > 0:
            self._head.append(part)
            self._head_room -= part.cost
            return
        self._tail.append(part)
        self._tail_room -= part.cost
        while self._tail_room + self._tail[0].cost < 0:
            self._tail_room += self._tail[0].cost
            self._middle.sift(self._tail.popleft())

    def _clean(self, data: bytes) -> list[str]:
        text = strip_escapes(data.decode(errors="replace")).replace("\r\n", "\n")
        if "\r" in text:
            text = "\n".join(map(_last_drawn, text.split("\n")))
        if self._root:
            text = self._root.sub("<project>", text)
        lines = self._redactor.feed(text).split("\n")[:-1]
        return [
            _shorten(line) if len(line) > _LONGEST_LINE or _CUT in line else line for line in lines
        ]


class _Errors:
    """The lines around the first error of each kind. Lines that differ only in their numbers are of one kind."""

    def __init__(self) -> None:
        self.kept: list[_Lines] = []
        self._room = _MIDDLE
        self._seen: set[bytes] = set()
        self._previous = _Lines(0, b"", 0)
        self._kept_to = self._wanted_to = 0  # line numbers

    def sift(self, part: _Lines) -> None:
        previous, self._previous = self._previous, part
        self._take(part, part.first)
        for number in self._new_errors(part):
            # When room runs short, the errors themselves matter more than what is around them.
            before, after = (_BEFORE, _AFTER) if self._room > _MIDDLE // 2 else (0, 1)
            self._wanted_to = max(self._wanted_to, number + after)
            self._take(previous, number - before)
            self._take(part, number - before)

    def _new_errors(self, part: _Lines) -> Iterator[int]:
        lowered = part.data.lower()
        if self._room <= 0 or not any(word in lowered for word in _WORDS + _SIGNS):
            return
        lines, kinds = (
            lowered.split(b"\n"),
            part.data.translate(None, b"0123456789abcdef").split(b"\n"),
        )
        firsts = dict(zip(reversed(kinds), reversed(range(len(kinds))), strict=True))
        search = re.compile(_TROUBLE).search
        for index in sorted(firsts[kind] for kind in firsts.keys() - self._seen):
            if self._room > 0 and search(lines[index]):
                self._seen.add(kinds[index])
                yield part.first + index

    def _take(self, part: _Lines, first: int) -> None:
        first = max(first, part.first, self._kept_to + 1)
        last = min(self._wanted_to, part.first + part.size - 1)
        if first <= last:
            lines = part.data.split(b"\n")[first - part.first : last - part.first + 1]
            self.kept.append(_Lines(first, b"\n".join(lines) + b"\n", len(lines)))
            self._room -= self.kept[-1].cost
            self._kept_to = last


def _last_drawn(line: str) -> str:
    """The last state of a line that was redrawn, after any errors that were drawn over."""
    *earlier, last = [state for state in line.split("\r") if state.strip()] or [""]
    errors = {
        re.sub(r"\d+", "", state): state
        for state in earlier
        if re.search(_TROUBLE, state.lower().encode())
    }
    errors.pop(re.sub(r"\d+", "", last), None)
    return " ".join([*errors.values(), last])


def _shorten(line: str) -> str:
    start, cut, end = line.partition(_CUT)
    start, end = (start[:-_CUT_MARGIN], end[_CUT_MARGIN:]) if cut else (line, line)
    return f"{start[:_LINE_END]} [… line clipped …] {end[-_LINE_END:]}"


@lru_cache(maxsize=8)
def _root_pattern(root: Path) -> re.Pattern[str] | None:
    """The root as tools print it, but not as a part of some other path."""
    spellings = {
        spelling
        for path in (root.absolute(), root.resolve())
        if path.name
        for spelling in (
            str(path),
            path.as_posix(),
            repr(str(path))[1:-1],
            path.as_uri().removeprefix("file://"),
        )
    }
    # What may come before is tested afterwards, where it is cheap. A compiler's -I/path is the exception.
    choices = (
        rf"{s}(?:(?<![\w.~-]{s})|(?<=-[IL]{s}))"
        for s in map(re.escape, sorted(spellings, key=len)[::-1])
    )
    return re.compile(rf"(?:{'|'.join(choices)})(?![\w+@~-]|\.\w)") if spellings else None


def clean_text(text: str, root: Path, secrets: Iterable[str]) -> str:
    """For text of a check that is not in its log, such as its command or its report."""
    pattern, text = _root_pattern(root), strip_escapes(text).replace("\r\n", "\n")
    return redact(pattern.sub("<project>", text) if pattern else text, secrets)


def read_log(stream: BinaryIO, root: Path | None) -> Log:
    """Read a saved log: UTF-8, or what its byte-order mark says."""
    capture = Capture(root)
    blocks: Iterator[bytes] = iter(lambda: stream.read(_BLOCK), b"")
    first = next(blocks, b"")
    blocks = chain([first], blocks)
    if encoding := marked_encoding(first):
        blocks = (text.encode() for text in codecs.iterdecode(blocks, encoding, "replace"))
    for block in blocks:
        capture.feed(block)
    return capture.finish()


def condense(log: Log, around: Iterable[int]) -> Log:
    """Cut a log to about 1 MB: its head, its tail, and what is around the given line numbers, earlier ones first."""
    sizes = [len(line.encode()) + 1 for line in log.lines]
    if sum(sizes) <= _STORED:
        return log
    kept: set[int] = set()
    used = 0

    def keep(indexes: Iterable[int], until: float) -> None:
        nonlocal used
        for index in indexes:
            if 0 <= index < len(sizes) and index not in kept:
                if used + sizes[index] > until * _STORED:
                    return
                kept.add(index)
                used += sizes[index]

    marks = [bisect_left(log.numbers, number) for number in sorted(set(around))]
    head, tail = range(len(sizes)), range(len(sizes))[::-1]
    keep(head, 0.1)
    keep(tail, 0.2)
    keep(marks, 0.6)
    keep((index for mark in marks for index in range(mark - _BEFORE, mark + _AFTER + 1)), 0.9)
    keep(head, (1 + used / _STORED) / 2)
    keep(tail, 1)
    order = sorted(kept)
    return Log(
        [log.lines[i] for i in order],
        [log.numbers[i] for i in order],
        log.total_lines,
        truncated=True,
    )
