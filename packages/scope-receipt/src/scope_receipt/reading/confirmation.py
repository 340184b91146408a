"""Crediting what a client's transcript proves that the model was shown.

Codex calls tools from a script, shows the model only what that script prints, and cuts the middle
out of a long output. So text that is sent to it earns nothing until it turns up in an output.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from receipt_core.budget import largest_fitting
from scope_receipt.errors import Changed
from scope_receipt.formats import Unreadable
from scope_receipt.reading.chunks import WHOLE_UNITS, Chunk, chunks
from scope_receipt.reading.codex import ShownOutput
from scope_receipt.reading.ocr import OcrReader
from scope_receipt.reading.offer import Request
from scope_receipt.storage.claims import Unconfirmed
from scope_receipt.storage.records import FileProgress, Span, join_spans

# Shorter text could turn up by chance, so it counts only right after the path of its file.
_MIN_CHARACTERS_ALONE = 40
_MAX_CHARACTERS_AFTER_PATH = 80
_CLOCK_SLACK_SECONDS = 0.001  # a transcript's times are cut to the millisecond
_USED = "\0"


@dataclass
class _Run:
    """Chunks that stood together in a result: some lines of a file, or one page."""

    sent: Unconfirmed
    path: str
    unseen: list[Chunk]
    seen: list[Span] = field(default_factory=list)
    has_its_start: bool = True  # so that the path may be right before it


class _Output:
    """What the model was shown at one time. Each character and image can vouch only once."""

    def __init__(self, shown: ShownOutput) -> None:
        self.at = shown.at + _CLOCK_SLACK_SECONDS
        self.images = shown.images
        self._text = shown.text

    def find(self, text: str, after_path: str | None) -> slice | None:
        """Return where text is, be it as it is or as JSON, and if asked only right after a path."""
        if after_path is None and len(text.strip()) < _MIN_CHARACTERS_ALONE:
            return None
        paths = _spellings(after_path or "")
        for spelling, path in zip(_spellings(text.removesuffix("\n")), paths, strict=True):
            start = self._find_after(spelling, path) if path else self._text.find(spelling)
            if start >= 0:
                return slice(start, start + len(spelling))
        return None

    def use_up(self, place: slice) -> None:
        """Keep a stretch from vouching for anything else."""
        blank = _USED * (place.stop - place.start)
        self._text = self._text[: place.start] + blank + self._text[place.stop :]

    def _find_after(self, text: str, path: str) -> int:
        path_start = self._text.find(path)
        while path_start >= 0:
            begin = path_start + len(path)
            start = self._text.find(text, begin, begin + _MAX_CHARACTERS_AFTER_PATH + len(text))
            if start >= 0:
                return start
            path_start = self._text.find(path, begin)
        return -1


def confirm_shown(
    request: Request, waiting: Sequence[Unconfirmed], shown: Sequence[ShownOutput]
) -> None:
    """Settle all that was sent before the latest output: credit what is there, and free the rest.

    What was sent later goes on waiting, as its script may still be running.
    """
    outputs = [_Output(each) for each in shown]
    latest = max((output.at for output in outputs), default=0.0)
    due = []
    with request.store.read() as stored:
        for sent in waiting:
            document = stored.get(sent.span.file_id) if sent.sent_at <= latest else None
            if document:
                due.append((sent, document))
    if not due:
        return

    ocr = OcrReader(request)
    runs: list[_Run] = []
    for sent, document in due:
        runs += _runs(request, ocr, sent, document)
    for output in outputs:
        _match(output, [run for run in runs if run.sent.sent_at <= output.at])

    with request.store.write() as stored:
        settled = {sent.id for sent, _ in due if stored.claims.remove_unconfirmed(sent)}
        for run in runs:
            if run.seen and run.sent.id in settled:
                stored.credit(join_spans(run.seen), run.sent.channel)


def _runs(
    request: Request, ocr: OcrReader, sent: Unconfirmed, document: FileProgress
) -> Iterator[_Run]:
    """Yield the text that was sent, which is read again because the store holds none."""
    path = document.file.path
    if sent.span.kind == "image":
        yield _Run(sent, path, [Chunk(0, "", sent.span)])
        return
    try:
        text = request.contents.text(document)
        found = list(chunks(document, text, sent.span.range, WHOLE_UNITS, ocr.read))
    except (Changed, Unreadable):
        return
    if document.file.unit_name == "lines":
        yield _Run(sent, path, found)
    else:
        for chunk in found:
            yield _Run(sent, path, [chunk])


def _match(output: _Output, runs: list[_Run]) -> None:
    """Mark what an output shows of the runs. The surest matches take their text first."""
    text_runs = []
    for run in runs:
        if run.sent.span.kind != "image":
            text_runs.append(run)
        elif run.unseen and output.images:
            output.images -= 1
            run.seen.append(run.unseen.pop().span)
    for run in text_runs:
        if run.has_its_start:
            _take_start(output, run, run.path, only_whole=True)
    for run in text_runs:
        if run.has_its_start:
            _take_start(output, run, run.path, only_whole=False)
    for run in text_runs:
        _take_start(output, run, None, only_whole=True)
    # A cut leaves the end of a late run, and the start of an early one.
    for run in reversed(text_runs):
        _take_end(output, run)
    for run in text_runs:
        _take_start(output, run, None, only_whole=False)


def _take_start(output: _Output, run: _Run, after_path: str | None, only_whole: bool) -> None:
    count = len(run.unseen)
    if not only_whole:
        count = _longest_shown(output, run.unseen, after_path, lambda some, n: some[:n])
    if _take(output, run, run.unseen[:count], after_path):
        del run.unseen[:count]
        run.has_its_start = False


def _take_end(output: _Output, run: _Run) -> None:
    count = _longest_shown(output, run.unseen, None, lambda some, n: some[-n:])
    if count and _take(output, run, run.unseen[-count:], None):
        del run.unseen[-count:]


def _longest_shown(
    output: _Output,
    unseen: list[Chunk],
    after_path: str | None,
    select: Callable[[list[Chunk], int], list[Chunk]],
) -> int:
    """Return how many chunks from one end the output may hold."""

    def may_be_shown(count: int) -> bool:
        text = _text_of(select(unseen, count))
        is_too_short_to_tell = after_path is None and len(text.strip()) < _MIN_CHARACTERS_ALONE
        return is_too_short_to_tell or output.find(text, after_path) is not None

    return largest_fitting(len(unseen), may_be_shown)


def _take(output: _Output, run: _Run, some: list[Chunk], after_path: str | None) -> bool:
    place = output.find(_text_of(some), after_path) if some else None
    if not place:
        return False
    output.use_up(place)
    run.seen += [chunk.span for chunk in some]
    return True


def _text_of(some: list[Chunk]) -> str:
    return "".join(chunk.text for chunk in some)


def _spellings(text: str) -> list[str]:
    """Return text as a script may print it: parsed, as the tool's JSON, or as JSON within JSON."""
    as_json = partial(json.dumps, ensure_ascii=False)
    once = as_json(text)[1:-1]
    return [text, once, as_json(once)[1:-1]]
