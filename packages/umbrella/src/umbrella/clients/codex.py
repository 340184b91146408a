"""Codex CLI, whose hook schemas (codex-rs/hooks/schema in github.com/openai/codex) forbid extra keys."""

from collections.abc import Sequence

from receipt_core.budget import Json
from umbrella.clients.base import Settings, grouped

MAX_BYTES = 8000
NOTE = "Start Codex here, trust the project, and trust the two hooks in /hooks: until then it skips them."


def settings(serve: list[str], pass_env: Sequence[str]) -> list[Settings]:
    server = {"command": "umbrella", "args": serve} | (
        {"env_vars": list(pass_env)} if pass_env else {}
    )
    hooks = {"SessionStart": grouped("start", "codex"), "Stop": grouped("stop", "codex")}
    return [
        Settings(".codex/config.toml", "mcp_servers", server),
        Settings(".codex/hooks.json", hooks=hooks),
    ]


def block(reason: str) -> Json:
    return {"decision": "block", "reason": reason}


def tell(message: str) -> Json:
    return {"systemMessage": message}
