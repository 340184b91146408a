"""`hook read`: credit what Claude Code's own Read tool showed."""

import re
from collections.abc import Iterator
from pathlib import Path

from receipt_core.budget import Json
from umbrella.clients.base import Client
from umbrella.hooks.payload import Payload, launch_folder
from umbrella.project.root import Project

_NUMBERED = re.compile(r"^ *(\d{1,9})[\t→](.*)$", re.MULTILINE)


def answer(said: Payload, client: Client) -> Json:
    shown = list(_shown(said.fields))
    folders = filter(None, [*said.folders, launch_folder()]) if shown else ()
    for state in {project.current_scope_state() for project in map(Project, folders)}:
        if state.is_dir():
            from scope_receipt.integration import Reading

            for name, lines in shown:
                Reading(state).record_shown(said.folders[0] / name, lines)
    return {}


def _shown(fields: Json) -> Iterator[tuple[Path, dict[int, str]]]:
    """From `PostToolUse`, or from each call of a `PostToolBatch`. The range that was asked for is no evidence."""
    calls = fields.get("tool_calls")
    for call in calls if isinstance(calls, list) else [fields]:
        match call:
            case {"tool_name": "Read", "tool_response": {"type": "text", "file": dict(file)}}:
                match file:
                    case {"filePath": str(name), "content": str(content), "startLine": int(start)}:
                        lines = content.split("\n")
                        count = file.get("numLines", len(lines) - content.endswith("\n"))
                        yield (
                            Path(name),
                            dict(enumerate(lines[: count if isinstance(count, int) else 0], start)),
                        )
            case {
                "tool_name": "Read",
                "tool_input": {"file_path": str(name)},
                "tool_response": str() | list() as said,
            }:
                blocks = (
                    [said]
                    if isinstance(said, str)
                    else [str(b.get("text")) for b in said if isinstance(b, dict)]
                )
                yield (
                    Path(name),
                    {
                        int(number): line
                        for text in blocks
                        for number, line in _NUMBERED.findall(text)
                    },
                )
