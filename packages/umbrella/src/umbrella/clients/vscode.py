"""VS Code: docs/copilot/customization/hooks.md in github.com/microsoft/vscode-docs"""

from collections.abc import Sequence

from receipt_core.budget import Json
from umbrella.clients.base import HOOK_SECONDS, Settings, command

MAX_BYTES = 8000
NOTE = "Open this folder in VS Code, and trust the server when it asks."


def settings(serve: list[str], pass_env: Sequence[str]) -> list[Settings]:
    server = {
        "type": "stdio",
        "command": "umbrella",
        "args": ["--project", "${workspaceFolder}", *serve],
    }
    hooks = {
        name: {"type": "command", "command": command(event, "vscode"), "timeout": HOOK_SECONDS}
        for name, event in (("SessionStart", "start"), ("Stop", "stop"))
    }
    return [
        Settings(".vscode/mcp.json", "servers", server),
        Settings(".github/hooks/receipts.json", hooks=hooks),
    ]


def block(reason: str) -> Json:
    return {"hookSpecificOutput": {"hookEventName": "Stop", "decision": "block", "reason": reason}}


def tell(message: str) -> Json:
    return {"systemMessage": message}
