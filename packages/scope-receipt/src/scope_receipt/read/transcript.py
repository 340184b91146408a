"""Crediting what a client's transcript proves that the model was shown.

Codex calls tools from a script, shows the model only what that script prints, and cuts the middle
out of a long output. So text that is sent to it earns nothing until it turns up in an output.

Claude Code's transcript spares its model giving back the code of an output that it was shown.
"""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import groupby
from pathlib import Path

from msgspec import Struct, field

from receipt_core import transcripts
from receipt_core.budget import Json, largest_fitting
from receipt_core.nested import list_at, text_at
from scope_receipt.errors import Changed
from scope_receipt.formats.base import Unreadable
from scope_receipt.read import shell
from scope_receipt.read.contents import Contents
from scope_receipt.read.offer import Chunk, ChunkReader, Request
from scope_receipt.store.claims import UNKNOWN_CONVERSATION, Unconfirmed
from scope_receipt.store.database import CoverageStore
from scope_receipt.store.records import FileProgress, Span, join_spans

# Shorter text could turn up by chance, so it counts only right after the path of its file.
_MIN_CHARACTERS_ALONE = 40
_MAX_CHARACTERS_AFTER_PATH = 80
_CLOCK_SLACK_SECONDS = 0.001  # a transcript's times are cut to the millisecond
_USED = "\0"
_CODEX_OUTPUT_TYPES = ("custom_tool_call_output", "function_call_output")


class _Run(Struct):
    """Chunks that stood together in a result: some lines of a file, or one page."""

    sent: Unconfirmed
    path: str
    unseen: list[Chunk]
    seen: list[Span] = field(default_factory=list)
    has_its_start: bool = True  # so that the path may be right before it


class _Output:
    """What the model was shown at one time. Each character and image can vouch only once."""

    def __init__(self, text: str, entry: Json, images: int = 0) -> None:
        self.text = text
        self.at = _time_of(entry) + _CLOCK_SLACK_SECONDS
        self.images = images

    def may_show(self, chunks: list[Chunk], after_path: str | None) -> bool:
        is_too_short_to_tell = after_path is None and _is_short(chunks)
        return is_too_short_to_tell or self._find(chunks, after_path) is not None

    def vouch_for(self, run: _Run, part: slice, after_path: str | None = None) -> bool:
        """Mark some of a run's unseen chunks as seen, if their text is here."""
        chunks = run.unseen[part]
        place = self._find(chunks, after_path) if chunks else None
        if not place:
            return False
        blank = _USED * (place.stop - place.start)
        self.text = self.text[: place.start] + blank + self.text[place.stop :]
        run.seen += [chunk.span for chunk in chunks]
        del run.unseen[part]
        return True

    def _find(self, chunks: list[Chunk], after_path: str | None) -> slice | None:
        """Return where text is, be it as it is or as JSON, and if asked only right after a path."""
        if after_path is None and _is_short(chunks):
            return None
        text = "".join(chunk.text for chunk in chunks)
        paths = _spellings(after_path or "")
        for spelling, path in zip(_spellings(text.removesuffix("\n")), paths, strict=True):
            start = self._find_after(spelling, path) if path else self.text.find(spelling)
            if start >= 0:
                return slice(start, start + len(spelling))
        return None

    def _find_after(self, text: str, path: str) -> int:
        path_start = self.text.find(path)
        while path_start >= 0:
            begin = path_start + len(path)
            start = self.text.find(text, begin, begin + _MAX_CHARACTERS_AFTER_PATH + len(text))
            if start >= 0:
                return start
            path_start = self.text.find(path, begin)
        return -1


def confirm(store: CoverageStore, waiting: Sequence[Unconfirmed], transcript: Path | None) -> None:
    """Settle text against its reader's transcript. A hook may know where Codex's is."""
    request = Request(store, Contents(store))
    by_reader = defaultdict(list)
    for sent in waiting:
        by_reader[sent.reader].append(sent)
    for reader, spans in by_reader.items():
        if reader.witness == "code":
            _confirm_codes(request, spans, list(_claude_outputs(reader.conversation)))
        else:
            since = min(sent.sent_at for sent in spans)
            _confirm_shown(request, spans, _codex_outputs(reader.conversation, transcript, since))


def _confirm_codes(request: Request, waiting: list[Unconfirmed], shown: list[_Output]) -> None:
    """Settle each output of which both ends were shown."""
    for code, spans in groupby(waiting, lambda sent: sent.token):
        whole = [output for output in shown if shell.has_both_ends(output.text, code)]
        if whole:
            _confirm_shown(request, list(spans), whole)


def _claude_outputs(session: str) -> Iterator[_Output]:
    """Yield the outputs with a code that a conversation, or one of its subagents, was shown."""
    if not re.fullmatch(r"[\w-]+", session):
        return
    home = Path(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude"))
    own = home.glob(f"projects/*/{session}.jsonl")
    of_subagents = home.glob(f"projects/*/{session}/subagents/**/*.jsonl")
    for path in (*own, *of_subagents):
        for entry in transcripts.latest_entries(str(path), shell.CODE_MARK):
            # Only the message is what the model got. The entry also has the output uncut.
            for block in list_at(entry, "message", "content"):
                if text_at(block, "type") == "tool_result":
                    text = transcripts.text_of(block.get("content"))
                    yield _Output(text, entry)


def _codex_outputs(thread: str, transcript: Path | None, since: float) -> list[_Output]:
    """Return what a conversation was shown from about a time on, the earliest first."""
    is_nameless = thread == UNKNOWN_CONVERSATION
    if transcript and (is_nameless or transcript.stem.endswith(f"-{thread}")):
        path: str | None = str(transcript)
    else:
        path = None if is_nameless else transcripts.find_codex_transcript(thread)
    outputs = []
    for entry in transcripts.latest_entries(path, "_call_output"):
        if text_at(entry, "payload", "type") not in _CODEX_OUTPUT_TYPES:
            continue
        if _time_of(entry) < since - 1:
            break
        text = transcripts.text_of(entry["payload"].get("output"))
        blocks = list_at(entry, "payload", "output")
        images = sum(text_at(block, "type") == "input_image" for block in blocks)
        outputs.append(_Output(text, entry, images))
    return outputs[::-1]


def _time_of(entry: Json) -> float:
    try:
        return datetime.fromisoformat(text_at(entry, "timestamp")).timestamp()
    except ValueError:
        return 0.0


def _confirm_shown(
    request: Request, waiting: Sequence[Unconfirmed], outputs: Sequence[_Output]
) -> None:
    """Settle all that was sent before the latest output: credit what is there, and free the rest.

    What was sent later goes on waiting, as its script may still be running.
    """
    latest = max((output.at for output in outputs), default=0.0)
    due = []
    with request.store.read() as stored:
        for sent in waiting:
            document = stored.get(sent.span.file_id) if sent.sent_at <= latest else None
            if document:
                due.append((sent, document))
    if not due:
        return

    reader = ChunkReader(request)
    runs: list[_Run] = []
    for sent, document in due:
        runs += _runs(reader, sent, document)
    for output in outputs:
        _match(output, [run for run in runs if run.sent.sent_at <= output.at])

    with request.store.write() as stored:
        settled = {sent.id for sent, _ in due if stored.claims.settle(sent)}
        for run in runs:
            if run.seen and run.sent.id in settled:
                stored.credit(join_spans(run.seen), run.sent.channel)


def _runs(reader: ChunkReader, sent: Unconfirmed, document: FileProgress) -> Iterator[_Run]:
    """Yield the text that was sent, which is read again because the store holds none."""
    path = document.file.path
    if sent.span.kind == "image":
        yield _Run(sent, path, [Chunk(0, "", sent.span)])
        return
    try:
        found = list(reader.chunks(document, sent.span.range))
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
    for only_whole in (True, False):
        for run in text_runs:
            if run.has_its_start:
                _take_start(output, run, run.path, only_whole)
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
        count = largest_fitting(count, lambda n: output.may_show(run.unseen[:n], after_path))
    if output.vouch_for(run, slice(count), after_path):
        run.has_its_start = False


def _take_end(output: _Output, run: _Run) -> None:
    count = largest_fitting(len(run.unseen), lambda n: output.may_show(run.unseen[-n:], None))
    output.vouch_for(run, slice(len(run.unseen) - count, None))


def _is_short(chunks: list[Chunk]) -> bool:
    return len("".join(chunk.text for chunk in chunks).strip()) < _MIN_CHARACTERS_ALONE


def _spellings(text: str) -> list[str]:
    """Return text as a script may print it: parsed, as the tool's JSON, or as JSON within JSON."""
    as_json = partial(json.dumps, ensure_ascii=False)
    once = as_json(text)[1:-1]
    return [text, once, as_json(once)[1:-1]]
