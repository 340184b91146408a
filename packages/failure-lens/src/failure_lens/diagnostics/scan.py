"""What a log format is given, and how it says what it found."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from failure_lens.diagnostics.models import Counts
from failure_lens.diagnostics.paths import Frame, Paths

# A path may hold spaces and a drive, but it starts with no blank and has no other colon.
PATH = r"""(?P<file>(?:[A-Za-z]:)?[^\s:"'|][^:"|]{0,400}+)"""
NUMBER = r"\d{1,9}+"


@dataclass(frozen=True)
class Finding:
    """A single failure."""

    at: int | None  # the index of the line that tells of it
    message: str  # failures with the same message share a cause
    place: Frame | None = None
    test: str | None = None
    code: str | None = None
    detail: Sequence[str] = ()  # shown under the message, but free to differ within one cause
    callers: Sequence[Frame] = ()  # the frames outside libraries, innermost first


class Scan:
    """A log as the formats go over it in turn. Each claims the lines it understands, and the next sees them blank."""

    def __init__(self, lines: Sequence[str], paths: Paths) -> None:
        self.lines = list(lines)
        self.paths = paths
        self.findings: list[Finding] = []
        self.warnings: list[Finding] = []  # shown only if nothing else explains the failure
        self.tests: Counts | None = None
        self.claimed_to = 0  # the index after the last claimed line
        self.partial = (
            False  # a tool stopped early, so there may be failures that the log does not hold
        )
        self.unexplained = False  # the log holds a failure that the findings do not account for

    def find(
        self, pattern: re.Pattern[str], start: int = 0, end: int | None = None
    ) -> Iterator[tuple[int, re.Match[str]]]:
        """The lines that begin with the pattern. A line claimed in the meantime is passed over."""
        lines, match = self.lines, pattern.match
        for index in range(start, len(lines) if end is None else end):
            if found := match(lines[index]):
                yield index, found

    def until(self, pattern: re.Pattern[str], start: int, limit: int | None = None) -> int:
        """The index of the first line from `start` that begins with the pattern, or else of the end."""
        end = len(self.lines) if limit is None else min(limit, len(self.lines))
        return next((index for index, _ in self.find(pattern, start, end)), end)

    def line(self, index: int) -> str:
        return self.lines[index] if 0 <= index < len(self.lines) else ""

    def take(self, start: int, end: int | None = None) -> list[str]:
        """Claim some lines, or one, and return them."""
        span = slice(start, start + 1 if end is None else end)
        taken = self.lines[span]
        if taken:
            self.lines[span] = [""] * len(taken)
            self.claimed_to = max(self.claimed_to, start + len(taken))
        return taken

    def drop(self, pattern: re.Pattern[str]) -> None:
        """Claim every line that begins with the pattern."""
        for index, _ in self.find(pattern):
            self.take(index)

    def add(self, *findings: Finding) -> None:
        self.findings += findings

    def count(self, passed: int, failed: int, skipped: int) -> None:
        old = self.tests or Counts(0, 0, 0)
        self.tests = Counts(old.passed + passed, old.failed + failed, old.skipped + skipped)

    def expect(self, failures: int, found: int) -> None:
        """Check what was found against a tool's own total."""
        self.unexplained |= found < failures


class Format(Protocol):
    """A module in `formats`."""

    @property
    def MARKS(self) -> Sequence[str]:
        """A log that holds none of these is not offered to the format."""

    def read(self, scan: Scan) -> None: ...


def place(match: re.Match[str]) -> Frame:
    """From the groups `file` and `line`."""
    return match["file"], int(match["line"]) if match["line"] else None


def tally(summary: str, *words: str) -> int:
    """The sum of the numbers before some words, in a summary such as `2 failed, 5 passed`."""
    return sum(
        int(number) for number, word in re.findall(r"\b(\d{1,9}) (\w+)", summary) if word in words
    )
