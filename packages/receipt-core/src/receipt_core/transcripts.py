"""Reading what a coding agent's client writes: its settings and its transcript.

A transcript has one JSON object to a line, and the client may be writing it.
"""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from receipt_core.nested import text_at

_TAIL_BYTES = 16_000_000  # a long conversation's transcript is far larger


def text_of(content: object) -> str:
    """Return the text of a message, which is a string or a list of blocks."""
    if isinstance(content, list):
        return "\n".join(text_at(block, "text") for block in content)
    return content if isinstance(content, str) else ""


def codex_home() -> str:
    return os.environ.get("CODEX_HOME") or os.path.expanduser("~/.codex")


def find_codex_transcript(thread: str) -> str | None:
    """Return the transcript of the conversation with this id, if it is in Codex's usual place."""
    import glob  # noqa: PLC0415 (every hook loads this module)

    pattern = f"{glob.escape(codex_home())}/sessions/*/*/*/rollout-*-{glob.escape(thread)}.jsonl"
    return max(glob.glob(pattern), default=None)


def latest_entries(path: str | None, containing: str) -> Iterator[dict[str, Any]]:
    """Yield the recent entries whose line holds this text, the latest first."""
    wanted = containing.encode(errors="replace")
    for line in reversed(read_tail(path).split(b"\n")):
        if wanted in line and (entry := _parse(line)):
            yield entry


def entries_after(path: str | None, offset: int) -> Iterator[dict[str, Any]]:
    """Yield the entries that were added since the transcript had this size."""
    with suppress(OSError, ValueError):
        if path and os.path.isfile(path):
            with open(path, "rb") as file:
                file.seek(offset)
                yield from filter(None, map(_parse, file))


def size(path: str | None) -> int:
    return os.path.getsize(path) if path and os.path.isfile(path) else 0


def read_json(path: str) -> object:
    """Return what a client's file of settings holds, or None. The path may start with `~`."""
    with suppress(ValueError):
        return json.loads(read_tail(os.path.expanduser(path)))
    return None


def read_tail(path: str | None) -> bytes:
    """Return the end of a client's file, or b"" if it cannot be read."""
    with suppress(OSError, ValueError):
        if path and os.path.isfile(path):
            with open(path, "rb") as file:
                file.seek(max(0, os.path.getsize(path) - _TAIL_BYTES))
                return file.read(_TAIL_BYTES)
    return b""


def _parse(line: bytes) -> dict[str, Any]:
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError):
        return {}  # it is cut, or half written
    return entry if isinstance(entry, dict) else {}
