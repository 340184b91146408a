"""GitHub Copilot CLI. It sends payloads like Claude Code's to hooks with that client's events."""

import re

from receipt_core import transcripts
from receipt_core.nested import list_at, text_at, value_at
from umbrella.clients.events import Answer, Event, Payload, ShellResult
from umbrella.clients.registration import Client, Settings

_HOOKS_FILE = ".github/hooks/receipts-copilot.json"


class CopilotEvent(Event):
    """Copilot writes the same transcript in its CLI and in VS Code."""

    def final_message(self) -> str:
        for entry in transcripts.latest_entries(self.transcript, "assistant.message"):
            if entry.get("type") == "assistant.message":
                return text_at(entry, "data", "content")
        return super().final_message()


class _Event(CopilotEvent):
    launch_variable = "COPILOT_PROJECT_DIR"
    reading_tools = ("view", "grep", "glob", "web_fetch", "report_intent")

    def is_in_background(self) -> bool:
        is_async = text_at(self.payload, "tool_input", "mode") == "async"
        return is_async or bool(value_at(self.payload, "tool_input", "detach"))

    def shell_result(self) -> ShellResult | None:
        if "tool_result" not in self.payload:
            return None
        text = text_at(self.payload, "tool_result", "text_result_for_llm")
        output, _, last_line = text.rpartition("\n")
        ending = re.fullmatch(r"<shellId: \S+ completed with exit code (\d{1,3})>", last_line)
        if not ending:
            return ShellResult(text)
        return ShellResult(output, int(ending[1]), is_cut=output.startswith("Output too large"))

    def tools_in(self, entry: Payload) -> list[str] | None:
        if entry.get("type") not in ("user.message", "assistant.message"):
            return None
        return [text_at(call, "name") for call in list_at(entry, "data", "toolRequests")]

    def brief(self, text: str) -> Answer:
        return {"additionalContext": text}

    def refuse(self, reason: str) -> Answer:
        return {"permissionDecision": "deny", "permissionDecisionReason": reason}


CLIENT = Client(
    name="copilot",
    title="Copilot CLI",
    max_bytes=18_000,
    next_step="Start Copilot CLI here, and trust the folder. "
    "Without a terminal, it needs --allow-tool receipts to call our tools.",
    marks=(".github/copilot-instructions.md", _HOOKS_FILE),
    server_file=Settings(".mcp.json", "mcpServers"),
    hook_file=Settings(_HOOKS_FILE, defaults={"version": 1}),
    matchers={"shell": "Bash"},
    handler=lambda line: {
        "type": "command",
        "bash": line.for_sh,
        "powershell": line.for_powershell,
        "timeoutSec": line.seconds,
    },
    also_runs_hooks_of=("vscode", "claude-code"),
    event=_Event,
)
