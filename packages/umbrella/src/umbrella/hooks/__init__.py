"""`umbrella hook start|stop|read`. A hook that fails must never hold the agent up."""

import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from receipt_core import console
from receipt_core.budget import Json, to_json
from receipt_core.errors import ReceiptError
from receipt_core.text import one_line
from umbrella import clients
from umbrella.hooks import payload

EVENTS = ("start", "stop", "read")


def main(words: Sequence[str], project: str | None = None) -> None:
    answer: Json = {}
    try:
        answer = _answer(words, project)
    except Exception as error:
        cause = error if isinstance(error, ReceiptError) else f"{type(error).__name__}: {error}"
        print(
            f"umbrella: the hook failed, so nothing was verified: {one_line(str(cause))}",
            file=sys.stderr,
        )
    try:
        console.write(to_json(answer))
    except ReceiptError as error:
        print(f"umbrella: {error}", file=sys.stderr)


def _answer(words: Sequence[str], project: str | None) -> Json:
    match words:
        case [event, "--client", name] | ["--client", name, event] if event in EVENTS:
            client = clients.load(name)
        case _:
            raise ReceiptError(
                f"Usage: umbrella hook {'|'.join(EVENTS)} --client {'|'.join(clients.NAMES)}"
            )
    said = payload.parse(sys.stdin.buffer.read(payload.MAX_BYTES + 1), Path(project or "."))
    answer: Json = import_module(f"{__name__}.{event}").answer(said, client)
    return answer
