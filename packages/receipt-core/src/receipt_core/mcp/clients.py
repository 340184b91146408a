"""What each MCP client does with a tool's result.

One client may load another's settings, as Copilot CLI loads Claude Code's. So a server goes by the
name that the client gives when it connects, and not by its own command line.
"""

from typing import NamedTuple


class Client(NamedTuple):
    """A program that connects to our server."""

    name: str  # as `umbrella init --client` spells it
    max_bytes: int | None = None  # the largest result that reaches the model whole, if known
    cancels_every_call: bool = False  # even those whose answer it has shown


UNKNOWN_CLIENT = Client("unknown")

# By a part of the name that each gives. The first match counts, as Cursor's holds `vscode` too.
_CLIENTS = {
    "opencode": Client("opencode", 45_000, cancels_every_call=True),
    "copilot": Client("copilot", 19_000),
    "claude-code": Client("claude-code", 45_000),
    "codex": Client("codex", 39_000),
    "gemini": Client("gemini", 39_000),
    "cursor": Client("cursor", 39_000),
    "vscode": Client("vscode", 8000),
    "visual studio code": Client("vscode", 8000),
}


def identify(given_name: str) -> Client:
    """Return the client that gives this `clientInfo.name`."""
    for part, client in _CLIENTS.items():
        if part in given_name.lower():
            return client
    return UNKNOWN_CLIENT
