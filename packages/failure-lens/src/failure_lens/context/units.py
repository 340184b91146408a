"""The pieces that files are cut into."""

from typing import NamedTuple

MODULE = "<module>"


class Unit(NamedTuple):
    """A function, a method, or a stretch of a class, module or other file. No two units share a line."""

    symbol: str
    start: int
    end: int
    declaration: (
        bool  # of a Python class or module: imports, constants and docstrings, and no function
    )
    defines: str  # the names that it introduces, with spaces between
    text: str  # redacted

    @property
    def name(self) -> str:
        return self.symbol.rpartition(".")[2]
