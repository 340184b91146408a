"""Cutting text whose syntax is not known into windows of lines."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from failure_lens.context.cutting.units import MODULE, Unit

MAX_LINES = 40
MAX_CHARACTERS = 2000

_DEFINITION = re.compile(
    r"""
      # func (s *Server) Start(
      \b(?:def|class|function|func|fn|fun|interface|struct|enum|trait)[ \t]+
      (?:\([^()\n]{0,80}\)[ \t]*)? (\w+) [ \t]*[({<:\[]
      # class Cart extends
    | \b(?:class|interface|type)[ \t]+ ([A-Z]\w+) [ \t]+(?:extends|implements|struct|interface|=)
      # export const rates
    | ^(?:export[ \t]+)?(?:const|let|var)[ \t]+ (\w+)
      # static int total(int net) {
    | ^[ \t]{0,8}(?:[\w<>\[\],*&:]{1,60}[ \t]+){0,5}\*? (\w+) \([^;\n]{0,200}\{$
    """,
    re.MULTILINE | re.VERBOSE,
)
_NOT_NAMES = frozenset(
    {"if", "for", "while", "switch", "catch", "function", "it", "test", "describe"}
)


class Window(NamedTuple):
    """A range of lines, counted from 1, and their text."""

    start: int
    end: int
    text: str


class _Bond(NamedTuple):
    """How strongly two neighbouring lines belong together. Bonds compare field by field."""

    is_within_paragraph: bool
    indentation: int
    is_before_blank: bool


def cut(lines: list[str], *, is_code: bool) -> list[Unit]:
    """Cut a whole file into windows, and in code guess the names that each defines."""
    units = []
    for window in windows(lines, 1, len(lines)):
        defines = guess_definitions(window.text) if is_code else []
        units.append(Unit(MODULE, window.start, window.end, False, defines, window.text))
    return units


def guess_definitions(code: str) -> list[str]:
    """List the names that code seems to define, by what most languages have in common."""
    names = dict.fromkeys("".join(groups) for groups in _DEFINITION.findall(code))
    return [name for name in names if name not in _NOT_NAMES]


def windows(lines: list[str], first: int, last: int) -> Iterator[Window]:
    """Cover a range of lines with windows that break where the code does, less blank ends."""
    start = first
    while start <= last:
        if not lines[start - 1].strip():
            start += 1
            continue
        end = _furthest_end(lines, start, last)
        if end < last:
            end = _best_break(lines, start, end)
        next_start = end + 1
        while not lines[end - 1].strip():
            end -= 1
        yield Window(start, end, "\n".join(lines[start - 1 : end]))
        start = next_start


def _furthest_end(lines: list[str], start: int, last: int) -> int:
    end = start
    size = len(lines[start - 1])
    while end < last and end - start + 1 < MAX_LINES:
        size += len(lines[end])
        if size >= MAX_CHARACTERS:
            break
        end += 1
    return end


def _best_break(lines: list[str], start: int, furthest: int) -> int:
    """Choose the last line: the latest with the weakest bond, past the first quarter."""
    earliest = start + (furthest - start) // 4
    candidates = range(furthest, earliest - 1, -1)
    return min(candidates, key=lambda end: _bond(lines[end - 1], lines[end]))


def _bond(above: str, below: str) -> _Bond:
    code = below.lstrip()
    starts_paragraph = bool(code) and code[0] not in ")]}" and not above.strip()
    return _Bond(not starts_paragraph, len(below) - len(code), not code)
