"""Codex's transcript, which holds exactly what its model was shown of each tool's output."""

import json
import os
import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from scope_receipt.storage.claims import UNKNOWN_CONVERSATION, Unconfirmed

_OUTPUT_TYPES = ("custom_tool_call_output", "function_call_output")


class ShownOutput(NamedTuple):
    """The output of one tool or script, after any cut."""

    text: str
    at: float  # in seconds since the epoch
    images: int


def find_transcript(conversation: str) -> Path | None:
    """Return the transcript of the conversation with this id, if it is in Codex's usual place."""
    if not re.fullmatch(r"[\w-]+", conversation):
        return None
    home = Path(os.environ.get("CODEX_HOME") or os.path.expanduser("~/.codex"))
    return max(home.glob(f"sessions/*/*/*/rollout-*-{conversation}.jsonl"), default=None)


def sent_to(transcript: Path, waiting: Sequence[Unconfirmed]) -> list[Unconfirmed]:
    """Return the spans that a transcript can speak for."""
    spans = []
    for sent in waiting:
        is_nameless = sent.conversation == UNKNOWN_CONVERSATION
        if is_nameless or transcript.stem.endswith(f"-{sent.conversation}"):
            spans.append(sent)
    return spans


def read_outputs(transcript: Path, since: float) -> list[ShownOutput]:
    """Return the outputs from about a time on. A transcript that cannot be read has none."""
    outputs = []
    try:
        with open(transcript, "rb") as lines:
            for line in lines:
                output = _parse(line) if b"_call_output" in line else None
                if output and output.at >= since - 1:
                    outputs.append(output)
    except OSError:
        return []
    return outputs


def _parse(line: bytes) -> ShownOutput | None:
    try:
        entry = json.loads(line)
        if entry["payload"]["type"] not in _OUTPUT_TYPES:
            return None
        at = datetime.fromisoformat(entry["timestamp"]).timestamp()
        output = entry["payload"]["output"]
        if isinstance(output, str):
            return ShownOutput(output, at, images=0)
        text = "\n".join(item["text"] for item in output if "text" in item)
        return ShownOutput(text, at, images=sum(item["type"] == "input_image" for item in output))
    except (ValueError, LookupError, TypeError):  # as for a last line that is still being written
        return None
