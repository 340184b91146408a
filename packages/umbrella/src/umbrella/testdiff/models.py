"""Tests and assertions, as the syntax of a file shows them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from umbrella.testdiff.code import Code

Strength = Literal[
    "exact",  # pins a value
    "loose",  # lets many values through, as `> 0` or `is not None` does
    "empty",  # cannot fail
]


class Assertion(NamedTuple):
    """One statement of what a test expects."""

    line: int
    text: str  # without layout or comments
    matcher: str  # such as `assertEqual` or `==`
    subject: str  # the first name that it is about
    strength: Strength


class Test(NamedTuple):
    """One test, as it is declared. A table of cases is one test."""

    file: str
    line: int
    name: str
    skips: int  # a count, so that a mark beside an earlier conditional one shows
    body: str  # a digest that survives renaming and indenting
    groups: tuple[str, ...] = ()  # the classes, suites or modules around it, outermost first
    is_collected: bool = True  # False if its runner passes over the group that it is in
    code: "Code | None" = None  # None for a test that was read from a store

    @classmethod
    def from_stored(cls, row: Sequence[Any]) -> "Test":
        """Read a row that release 0.1 stored for a test in an uncommitted file."""
        file, line, name, skips, body = row
        return cls(file=file, line=line, name=name, skips=skips, body=body)
