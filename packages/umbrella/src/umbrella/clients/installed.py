"""Which of our hooks and servers a project's files already register."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

from receipt_core.errors import ReceiptError
from receipt_core.text import decode_settings
from umbrella.clients.base import Client
from umbrella.clients.registration import SERVER_NAME, Setup

# The program may have a path or a launcher, and stands after the test that it is installed.
OUR_HOOK = re.compile(
    r"""(?:^|; |\{ & )(?P<program>[^;{]*\bumbrella(?:\.exe)?["']?) """
    r"hook (?P<event>start|prompt|shell|read|stop)\b"
)
JSON_STRING = r'"(?:[^"\\\n]|\\.)*+"?'


def hook_commands(folder: Path, client: Client) -> list[re.Match[str]]:
    """Return a match of `OUR_HOOK` for each of our hooks in the client's files in this folder."""
    return [match for name in client.hook_files for match in hooks_in(folder / name)]


def hooks_in(file: Path) -> list[re.Match[str]]:
    """Do the same for one file, which may hold comments or be broken."""
    matches = []
    for literal in re.findall(JSON_STRING, _read(file)):
        with suppress(ValueError):
            if " hook " in literal and (match := OUR_HOOK.search(json.loads(literal))):
                matches.append(match)
    return matches


def has_hook(folder: Path, client: Client, event: str) -> bool:
    """Tell whether the client's files in this folder register one of our hooks."""
    return any(match["event"] == event for match in hook_commands(folder, client))


def server_text(folder: Path, client: Client) -> str:
    """Return the text of the client's file that registers our server, or "" if none does."""
    for settings in client.settings(Setup()):
        text = _read(folder / settings.file)
        if settings.server_table and SERVER_NAME in text and "umbrella" in text:
            return text
    return ""


def _read(path: Path) -> str:
    """Return a settings file's text, or "" if there is none that the client could read."""
    with suppress(OSError, ReceiptError):
        if os.path.isfile(path):
            return decode_settings(path.read_bytes(), path.name)
    return ""
