"""Reading a client's transcript: a file with one JSON object to a line, which it may be writing."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

_TAIL_BYTES = 16_000_000  # a long conversation's transcript is far larger


def latest_entries(path: str | None, containing: str) -> Iterator[dict[str, Any]]:
    """Yield the recent entries whose line holds this text, the latest first."""
    wanted = containing.encode(errors="replace")
    for line in reversed(read_tail(path).split(b"\n")):
        if wanted in line and (entry := _parse(line)):
            yield entry


def first_entry(path: str | None) -> dict[str, Any]:
    """Return the first entry, or an empty one if there is none."""
    with suppress(OSError, ValueError):
        if path and os.path.isfile(path):
            with open(path, "rb") as file:
                return _parse(file.readline(_TAIL_BYTES))
    return {}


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
