"""The lines of a log that nothing has explained, in the order in which a reader wants them."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from failure_lens.diagnostics.excerpt.signs import ROUTINE, Sign, shape_of, sign_of
from failure_lens.diagnostics.unwrap.ci import Job
from failure_lens.logs.log import Log


@dataclass(slots=True)
class Line:
    """One unexplained line, and what is known of it."""

    text: str
    sign: Sign
    label: str = ""  # what a task runner put before it
    starts_paragraph: bool = False  # a blank or explained line stands above it
    dropped_above: int = 0  # lines just above it that are no longer at hand
    step: int | None = 0  # which failed step of a CI job it is in; None for a step that passed
    is_step_title: bool = False
    is_usual: bool = False  # the check prints such a line when it passes, too


def find_leftovers(
    log: Log,
    job: Job,
    unclaimed: Sequence[str],
    labels: Mapping[int, str],
    usual_shapes: Container[int],
) -> list[Line]:
    """Return the unclaimed lines that are not routine."""
    steps = {index: number for number, step in enumerate(job.failed_steps) for index in step}
    lines = []
    starts_paragraph = True
    dropped = 0
    for index in _stream_by_stream(len(unclaimed), labels):
        dropped += log.numbers[index] - (log.numbers[index - 1] if index else 0) - 1
        text = unclaimed[index]
        if not text or ROUTINE.match(text):
            starts_paragraph = True
            continue

        shape = shape_of(text)
        line = Line(text, sign_of(shape), labels.get(index, ""), starts_paragraph, dropped)
        if index in job.flagged and line.sign != Sign.EXIT_NOTICE:
            line.sign = Sign.FAILURE
        if steps:
            line.step = steps.get(index)
        line.is_step_title = index in job.step_titles
        line.is_usual = hash(shape) in usual_shapes
        lines.append(line)
        starts_paragraph = False
        dropped = 0
    return lines


def _stream_by_stream(count: int, labels: Mapping[int, str]) -> Iterator[int]:
    """Yield the indexes up to `count`, with neighbouring lines that share a label put together."""
    for is_labelled, indexes in groupby(range(count), labels.__contains__):
        if not is_labelled:
            yield from indexes
            continue
        by_label: dict[str, list[int]] = {}
        for index in indexes:
            by_label.setdefault(shape_of_label(labels[index]), []).append(index)
        for same_label in by_label.values():
            yield from same_label


def shape_of_label(label: str) -> str:
    """Return a label's first word, since BuildKit follows that with a time that changes."""
    return label.split()[0]
