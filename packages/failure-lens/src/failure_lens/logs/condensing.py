"""Cutting a log to the size that is stored."""

from bisect import bisect_left
from collections.abc import Iterable

from failure_lens.logs.blocks import LINES_AFTER_ERROR, LINES_BEFORE_ERROR
from failure_lens.logs.log import Log

MAX_STORED_BYTES = 1_000_000


def condense(log: Log, around: Iterable[int]) -> Log:
    """Cut a log to about 1 MB: its head, its tail, and what is around the given line numbers."""
    selection = _Selection(log)
    if sum(selection.sizes) <= MAX_STORED_BYTES:
        return log

    from_start = range(len(log.lines))
    from_end = from_start[::-1]
    errors = [bisect_left(log.numbers, number) for number in sorted(set(around))]
    selection.add(from_start, up_to_share=0.1)
    selection.add(from_end, up_to_share=0.2)
    selection.add(errors, up_to_share=0.6)
    for error in errors:
        context = range(error - LINES_BEFORE_ERROR, error + LINES_AFTER_ERROR + 1)
        selection.add(context, up_to_share=0.9)
    # The head and the tail each get half of what is left.
    selection.add(from_start, up_to_share=(1 + selection.share) / 2)
    selection.add(from_end, up_to_share=1)

    kept = sorted(selection.indexes)
    return Log(
        lines=[log.lines[index] for index in kept],
        numbers=[log.numbers[index] for index in kept],
        total_lines=log.total_lines,
        truncated=True,
    )


class _Selection:
    """The lines chosen so far, and how much of the budget they take."""

    def __init__(self, log: Log) -> None:
        self.sizes = [len(line.encode()) + 1 for line in log.lines]
        self.indexes: set[int] = set()
        self._used = 0

    @property
    def share(self) -> float:
        return self._used / MAX_STORED_BYTES

    def add(self, indexes: Iterable[int], up_to_share: float) -> None:
        """Choose lines in the given order, until one would pass that share of the budget."""
        for index in indexes:
            if index in self.indexes or not 0 <= index < len(self.sizes):
                continue
            if self._used + self.sizes[index] > up_to_share * MAX_STORED_BYTES:
                return
            self.indexes.add(index)
            self._used += self.sizes[index]
