"""Turning the definitions that a parser found into units, whatever the language."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from failure_lens.context.cutting.units import MODULE, Unit
from failure_lens.context.cutting.windows import windows


@dataclass
class Definition:
    """A function, or a class or the like, with the definitions that are cut out of it."""

    name: str
    start: int
    end: int
    is_function: bool
    members: list["Definition"] = field(default_factory=list)
    defines: str = ""  # the name by which other code can refer to it, if there is one


def cut(
    definitions: Sequence[Definition], lines: list[str], find_globals: Callable[[str], list[str]]
) -> list[Unit]:
    """Return one unit for each function, and windows for the lines that lie between them.

    `find_globals` lists the names that a stretch of top-level code defines.
    """
    module = Definition(MODULE, 1, len(lines), is_function=False, members=list(definitions))
    units = []
    for unit in _cut_definition(module, MODULE, lines):
        if unit.symbol == MODULE:
            unit = unit._replace(defines=find_globals(unit.text))
        units.append(unit)
    return units


def _cut_definition(definition: Definition, symbol: str, lines: list[str]) -> Iterator[Unit]:
    if definition.is_function and not definition.members:
        text = "\n".join(lines[definition.start - 1 : definition.end])
        yield Unit(
            symbol, definition.start, definition.end, False, definition.defines.split(), text
        )
        return

    next_line = definition.start
    for member in definition.members:
        if member.start < next_line:
            continue  # it starts on the line where the last one ends
        yield from _cut_gap(definition, symbol, next_line, member.start - 1, lines)
        member_symbol = member.name if symbol == MODULE else f"{symbol}.{member.name}"
        yield from _cut_definition(member, member_symbol, lines)
        next_line = member.end + 1
    yield from _cut_gap(definition, symbol, next_line, definition.end, lines)


def _cut_gap(
    owner: Definition, symbol: str, first: int, last: int, lines: list[str]
) -> Iterator[Unit]:
    """Cut lines that belong to no member. The owner's first line is where it is defined."""
    for window in windows(lines, first, last):
        defines = owner.defines.split() if window.start == owner.start else []
        yield Unit(symbol, window.start, window.end, not owner.is_function, defines, window.text)
