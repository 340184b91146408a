"""VS Code's agent: docs/copilot/customization/hooks.md in github.com/microsoft/vscode-docs"""

from receipt_core.nested import text_at, value_at
from umbrella.clients.copilot import CopilotEvent
from umbrella.clients.events import Answer, ShellResult
from umbrella.clients.registration import Client, Settings, workspace_server

_HOOKS_FILE = ".github/hooks/receipts.json"


class _Event(CopilotEvent):
    shell_tools = ("run_in_terminal",)
    shell_keeps_state = True

    def is_in_background(self) -> bool:
        return bool(value_at(self.payload, "tool_input", "isBackground"))

    def shell_result(self) -> ShellResult | None:
        if "tool_response" not in self.payload:
            return None
        return ShellResult(text_at(self.payload, "tool_response"))

    def block(self, reason: str) -> Answer:
        """Answer in both forms: VS Code reads the nested one, Copilot's cloud agent the other."""
        decision = super().block(reason)
        return {**decision, "hookSpecificOutput": {"hookEventName": "Stop", **decision}}


CLIENT = Client(
    name="vscode",
    title="VS Code",
    max_bytes=8000,
    next_step="Open this folder in VS Code, and trust the server when it asks.",
    marks=(".vscode/mcp.json", _HOOKS_FILE),
    server_file=Settings(".vscode/mcp.json", "servers"),
    server=lambda arguments, setup: {"type": "stdio"} | workspace_server(arguments, setup),
    hook_file=Settings(_HOOKS_FILE, defaults={"version": 1}),
    handler=lambda line: {
        "type": "command",
        "command": line.for_sh,
        "windows": line.for_powershell,
        "timeout": line.seconds,
    },
    also_runs_hooks_of=("copilot", "claude-code"),
    event=_Event,
)
