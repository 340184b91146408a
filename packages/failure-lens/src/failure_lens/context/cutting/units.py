"""The pieces that files are cut into."""

from collections.abc import Sequence
from typing import NamedTuple

MODULE = "<module>"


class Unit(NamedTuple):
    """A function, or a stretch of a class, module or other file. No two units share a line."""

    symbol: str
    start: int
    end: int
    is_declaration: bool  # imports, constants, types and docstrings, and no function
    defines: Sequence[str]  # the names that it introduces
    text: str  # redacted

    @property
    def name(self) -> str:
        """The last part of the symbol."""
        return self.symbol.rpartition(".")[2]

    @property
    def owner(self) -> str:
        """The name of the class that holds the unit, or "" if there is none."""
        return self.symbol.rpartition(".")[0].rpartition(".")[2]


class Import(NamedTuple):
    """A name that a file takes from elsewhere."""

    name: str  # as the file uses it; `*` for all of a module's names
    module: str  # with `/` between its parts; it starts with `.` if it is relative to the file
    member: str  # as the module calls it, or "" for the module itself


class ParsedFile(NamedTuple):
    """All that the index keeps of one file."""

    units: Sequence[Unit] = ()
    imports: Sequence[Import] = ()
    is_generated: bool = False
    skip_reason: str | None = None
