"""The MCP tools of the combined server, with their arguments."""

from tests.support import Server, policy, write
from tests.whole.surface.inputs import breaks

__all__ = ["breaks", "describe"]


def describe(folder):
    write(folder, {"failure-lens.toml": policy(tests="")})
    with Server("umbrella", "serve", "--allow-execution", cwd=folder) as server:
        tools = server.tools()
    return {name: _arguments(tool["inputSchema"]) for name, tool in tools.items()}


def _arguments(schema):
    arguments = {}
    for name, field in schema["properties"].items():
        kept = {key: field[key] for key in ("type", "default", "enum", "items") if key in field}
        if name in schema.get("required", ()):
            kept["required"] = True
        arguments[name] = kept
    return arguments
