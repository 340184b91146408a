"""What a client says on a hook's standard input. The clients differ in little more than their names for things."""

import json
import os
import sys
from pathlib import Path
from typing import NamedTuple

from receipt_core import ReceiptError
from receipt_core.budget import Json
from receipt_core.digest import digest
from receipt_core.text import decode_settings
from umbrella.project.root import Project

MAX_BYTES = 64_000_000


class Payload(NamedTuple):
    conversation: str | None  # a digest of the client's id, which can be any text
    folders: tuple[Path, ...]
    fields: Json

    @property
    def was_cut_short(self) -> bool:
        """Whether the turn ended because the user stopped it or it failed, and not because the agent was done."""
        return self.fields.get("status") in ("aborted", "error")


def parse(data: bytes, default: Path) -> Payload:
    if len(data) > MAX_BYTES:
        raise ReceiptError(f"The hook's input is over {MAX_BYTES:,} bytes.")
    try:
        fields = json.loads(decode_settings(data, "The hook's input"))
    except (ValueError, RecursionError) as error:
        raise ReceiptError(f"The hook's input is not JSON: {error}.") from None
    if not isinstance(fields, dict):
        raise ReceiptError("The hook's input is not a JSON object.")
    session = next(
        filter(None, map(fields.get, ("conversation_id", "session_id", "sessionId"))), None
    )
    named = (
        [fields["cwd"]] if fields.get("cwd") else fields.get("workspace_roots") or [str(default)]
    )
    if not isinstance(named, list) or not all(
        isinstance(name, str) and "\0" not in name for name in named
    ):
        raise ReceiptError("The hook's input names a folder that is no path.")
    return Payload(session and digest(str(session)), tuple(map(_folder, named)), fields)


def _folder(name: str) -> Path:
    if sys.platform == "win32" and name[:1] == "/" and name[2:3] == ":":
        name = name[1:]  # Cursor gives the path of a URI
    return Path(os.path.realpath(name))


def projects_of(said: Payload) -> list[Project]:
    found = (Project(folder, here=said.folders[0]) for folder in said.folders)
    return list({project.root: project for project in found}.values())


def launch_folder() -> Path | None:
    named = os.environ.get("CLAUDE_PROJECT_DIR")
    return Path(named) if named and os.path.isdir(named) else None
