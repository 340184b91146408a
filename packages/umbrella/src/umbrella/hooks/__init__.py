"""`umbrella hook`: answering a client at a start, a prompt, a shell command, a read or a stop.

Hooks run around every shell command, and most have nothing to do. So this module and those that it
imports at the top load no component.
"""

import json
import sys
from collections.abc import Sequence
from contextlib import suppress

from receipt_core.errors import ReceiptError
from umbrella import clients
from umbrella.clients.base import Answer
from umbrella.hooks.call import Arguments, HookCall, parse_arguments, read_call
from umbrella.hooks.relevance import is_our_business


def main(words: Sequence[str], default_folder: str = ".") -> None:
    """Read a payload from standard input, and print the answer. A failure holds no agent up."""
    arguments = None
    try:
        arguments = parse_arguments(words)
        call = read_call(arguments, default_folder)
        answer = _dispatch(call) if is_our_business(call) else {}
    except Exception as error:
        answer = _report_failure(error, arguments)
    with suppress(OSError):  # the client has gone
        print(json.dumps(answer, separators=(",", ":")), flush=True)


def _dispatch(call: HookCall) -> Answer:
    from umbrella.hooks.overlap import is_left_to_another_hook

    if is_left_to_another_hook(call):
        return {}
    call = call._replace(event=call.client.add_from_files(call.hook, call.event))
    match call.hook:
        case "start":
            from umbrella.hooks.start import answer
        case "prompt":
            from umbrella.hooks.prompt import answer
        case "shell":
            from umbrella.hooks.shell.observer import answer
        case "read":
            from umbrella.hooks.read import answer
        case _:
            from umbrella.hooks.stop.handler import answer
    return answer(call)


def _report_failure(error: Exception, arguments: Arguments | None) -> Answer:
    """Tell the user, so that a hook that failed is not taken for one that found nothing wrong."""
    from receipt_core.text import one_line

    cause = str(error) if isinstance(error, ReceiptError) else f"{type(error).__name__}: {error}"
    message = f"Receipts: the hook failed, so nothing was verified. {one_line(cause)}"
    with suppress(OSError):
        print(message, file=sys.stderr)
    # A hook around a tool only fails to give credit, and would say so at every command.
    if arguments is None or arguments.hook in ("shell", "read"):
        return {}
    return clients.load(arguments.client).tell(message)
