"""What a log says went wrong."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Place:
    file: str | None = None  # relative to the project, with `/`, where that can be told
    line: int | None = None
    test: str | None = None
    # The id of this failure's own message, where a diagnostic gathers messages that differ in their values.
    variant: str | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Diagnostic:
    """One cause, however many times it struck."""

    line: int | None  # in the log; None for one that only a report file holds
    text: str
    id: str  # the same in another run, though a line number, address, duration or temporary path moved
    code: str | None
    count: int
    places: tuple[Place, ...]  # all of them; a report shows a few
    frames: tuple[Place, ...] = ()  # the first failure's stack in the project, innermost first


@dataclass(frozen=True)
class Counts:
    passed: int
    failed: int
    skipped: int


@dataclass(frozen=True)
class Analysis:
    """Everything found in one check's output, before it is cut to a budget."""

    diagnostics: tuple[Diagnostic, ...] = ()
    tests: Counts | None = None  # None when no test runner spoke; all zeros when one ran nothing
    tail: str | None = (
        None  # the most telling raw excerpt, for a failure that the diagnostics do not explain
    )
    complete: bool = (
        True  # the diagnostics account for the whole failure: nothing unparsed, cut or left unrun
    )
