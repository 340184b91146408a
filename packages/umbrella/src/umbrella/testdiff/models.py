"""Tests, as the syntax of their files shows them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from umbrella.testdiff.code import Code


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

    @property
    def values(self) -> list[str]:
        """Its inputs and answers: its literals in order, without its title."""
        literals = self.code.literals if self.code else []
        return [literal for literal in literals if literal != f'"{self.name}"']

    @classmethod
    def from_stored(cls, row: Sequence[Any]) -> "Test":
        """Read a row that release 0.1 stored for a test in an uncommitted file."""
        file, line, name, skips, body = row
        return cls(file=file, line=line, name=name, skips=skips, body=body)


How = Literal[
    "removed",
    "skipped",
    "uncollected",  # its class was renamed, so that the runner passes over it
    "case_dropped",  # the row of its table that had failed is gone
]


class DisabledTest(NamedTuple):
    """A test that used to run."""

    how: How
    test: Test
    had_failed: bool
    is_new: bool = False  # the base does not have it
    may_live_on: bool = False  # it was removed, and other tests may have taken in what it checked
