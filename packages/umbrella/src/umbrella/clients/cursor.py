"""Cursor: https://cursor.com/docs/hooks"""

import json
import sys

from receipt_core import transcripts
from receipt_core.nested import text_at, value_at
from receipt_core.transcripts import text_of
from umbrella.clients.events import Answer, Event, ShellResult
from umbrella.clients.registration import Client, Entry, HookCommand, Settings, workspace_server


class _Event(Event):
    launch_variable = "CURSOR_PROJECT_DIR"
    shell_tools = ("Shell",)
    folder_keys = ("cwd", "working_directory")
    shell_keeps_state = True

    def shell_result(self) -> ShellResult | None:
        payload = self.payload
        if "error_message" in payload:
            # That is the output of a command that exited with some code other than 0.
            has_ended = payload.get("failure_type") == "error" and not payload.get("is_interrupt")
            return ShellResult(text_at(payload, "error_message"), 1 if has_ended else None)
        if "tool_output" not in payload:
            return None
        text = text_at(payload, "tool_output")
        try:
            result = json.loads(text)
        except (ValueError, RecursionError):
            return ShellResult(text)
        output = "".join(text_at(result, key) for key in ("output", "stdout", "stderr"))
        exit_code = value_at(result, "exitCode")
        return ShellResult(output, exit_code if isinstance(exit_code, int) else None)

    def final_message(self) -> str:
        for entry in transcripts.latest_entries(self.transcript, "assistant"):
            if entry.get("role") == "assistant":
                return text_of(value_at(entry, "message", "content"))
        return super().final_message()

    def brief(self, text: str) -> Answer:
        return {"additional_context": text}

    def refuse(self, reason: str) -> Answer:
        return {"permission": "deny", "user_message": reason, "agent_message": reason}

    def block(self, reason: str) -> Answer:
        return {"followup_message": reason}

    @staticmethod
    def tell(message: str) -> Answer:
        """Write to Cursor's hook log: a stop's answer has no field for the user."""
        print(message, file=sys.stderr)
        return {}


def _handler(line: HookCommand) -> Entry:
    entry: Entry = {"command": line.for_this_system, "timeout": line.seconds}
    if line.is_stop:
        # Its limit counts the blocks of a whole conversation. Ours counts those of a turn.
        entry["loop_limit"] = None
    return entry


CLIENT = Client(
    name="cursor",
    title="Cursor",
    max_bytes=8000,
    next_step="Open this folder in Cursor as a trusted workspace, "
    "and enable the server in its MCP settings.",
    marks=(".cursor", ".cursorrules"),
    server_file=Settings(".cursor/mcp.json", "mcpServers"),
    server=workspace_server,
    variable_syntax="${env:NAME}",
    hook_file=Settings(".cursor/hooks.json", defaults={"version": 1}),
    hooks={
        "start": ["sessionStart"],
        "prompt": ["beforeSubmitPrompt"],  # it may come first: Cursor does not wait for the start
        "shell": ["preToolUse", "postToolUse", "postToolUseFailure"],
        "stop": ["stop"],
    },
    matchers={"shell": "Shell"},
    handler=_handler,
    also_runs_hooks_of=("claude-code",),
    event=_Event,
)
