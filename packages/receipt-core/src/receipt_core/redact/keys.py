"""Private key blocks, however they are indented, quoted, prefixed or cut short."""

import re
from collections.abc import Iterator
from typing import Literal

from receipt_core.redact.shapes import MARK, Span

_BEGIN = r"BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)? ?-{4,5}"
_BASE64 = "[A-Za-z0-9+/=]"
_HEADER = r"(?:Proc-Type|DEK-Info|Version|Comment): "
# The body on the line of its BEGIN, with spaces or spelt-out line ends between its parts.
_BREAK = r"(?:[ \r]|\\+[rn])"
_INLINE = (
    rf"(?:{_BREAK}++(?:{_HEADER}[^\\\n]{{0,80}}+)?)*+"
    rf"({_BASE64}{{16,}}+(?:(?:{_BREAK}++|\\/|\.\.\.){_BASE64}++)*+)"
)
_LAST_WORD = rf"(?<!{_BASE64})(?<!\\)({_BASE64}++)(?:\\+[rn]|[\s\"',;+\\)])*+$"
_MARGIN = r"(?:E\s)?[\W\d]*(?:b['\"])?"  # indentation, quotes, a diff's signs, line numbers and pytest's E


class KeyBlocks:
    """Finds the bodies of keys in successive whole lines. A block ends at the first line that is no part of one."""

    def __init__(self) -> None:
        self._state: Literal["outside", "unsure", "begun", "body"] = "outside"
        self._column = 0  # where the body stood on the line before

    def skip(self) -> None:
        self._state = "unsure"

    def find(self, text: str) -> Iterator[Span]:
        if self._state == "outside" and "PRIVATE KEY" not in text:
            return
        offset = 0
        for line in text.split("\n"):
            yield from ((offset + start, offset + end) for start, end in self._in_line(line))
            offset += len(line) + 1

    def _in_line(self, line: str) -> Iterator[Span]:
        if MARK in line:  # it has been here before
            self._state = "outside"
        elif self._state != "outside":
            if body := self._body(line):
                self._state, self._column = "body", body[0]
                yield body
            elif self._state != "begun" or not re.search(rf"{_HEADER}|^(?:E\s)?[\W\d]*+$", line):
                self._state = "outside"
        if "PRIVATE KEY" in line:
            for match in re.finditer(rf"{_BEGIN}(?:{_INLINE})?", line):
                self._state = "begun"
                if match[1]:
                    yield match.span(1)
            if re.search(f"-END |{re.escape(MARK)}", line[line.rfind("BEGIN ") :]):
                self._state = "outside"

    def _body(self, line: str) -> Span | None:
        if run := re.search(f"{_BASE64}{{40,}}", line):
            is_random = (
                all(re.search(kind, run[0]) for kind in ("[a-z]", "[A-Z]", "[0-9]"))
                and len(run[0]) >= 60
            )
            return run.span() if is_random or self._state != "unsure" else None
        if self._state == "unsure" or not (word := re.search(_LAST_WORD, line)):
            return None
        if self._state == "body" and word.start() == self._column:
            return word.span(1)
        return (
            word.span(1)
            if len(word[1]) >= 16 and re.fullmatch(_MARGIN, line[: word.start()])
            else None
        )
