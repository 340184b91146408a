"""Cursor: https://cursor.com/docs/hooks"""

import sys
from collections.abc import Sequence

from receipt_core.budget import Json
from umbrella.clients.base import Settings, command

MAX_BYTES = 8000
NOTE = (
    "Open this folder in Cursor as a trusted workspace, and enable the server in its MCP settings."
)


def settings(serve: list[str], pass_env: Sequence[str]) -> list[Settings]:
    server: Json = {"command": "umbrella", "args": ["--project", "${workspaceFolder}", *serve]}
    if pass_env:
        server["env"] = {name: f"${{env:{name}}}" for name in pass_env}
    hooks = {
        "sessionStart": {"command": command("start", "cursor")},
        "stop": {"command": command("stop", "cursor")},
    }
    return [
        Settings(".cursor/mcp.json", "mcpServers", server),
        Settings(".cursor/hooks.json", hooks=hooks, version=1),
    ]


def block(reason: str) -> Json:
    return {"followup_message": reason}


def tell(message: str) -> Json:
    # Its stop hook has no field for the user, and a follow-up would restart the agent.
    print(message, file=sys.stderr)
    return {}
