"""Claude Code: https://code.claude.com/docs/en/hooks"""

import os
import re
import time
from contextlib import suppress

from receipt_core import transcripts
from receipt_core.nested import list_at, text_at, value_at
from receipt_core.transcripts import text_of
from umbrella.clients.events import Event, Payload, ShellResult, ShownLines
from umbrella.clients.registration import SERVER_NAME, Client, Settings, plain_server

_CLOCK_SLACK_SECONDS = 60
_FAILURE_CHARACTERS = 9_500  # the output of a failed command is cut at about 10,000


class _Event(Event):
    launch_variable = "CLAUDE_PROJECT_DIR"
    shell_tools = ("Bash", "PowerShell")
    reading_tools = (
        *("Read", "Grep", "Glob", "WebFetch", "WebSearch"),
        *("ToolSearch", "TodoWrite", "AskUserQuestion"),
    )
    shows_messages = True
    lists_jobs = True

    def __init__(self, payload: Payload, default_folder: str) -> None:
        super().__init__(payload, default_folder)
        self.is_from_user = not self.prompt.startswith("<task-notification>")
        calls = list_at(payload, "tool_calls")
        self.reads = [_shown(call) for call in calls if text_at(call, "tool_name") == "Read"]
        tasks = list_at(payload, "background_tasks")
        running = {text_at(task, "type") for task in tasks if text_at(task, "status") == "running"}
        self.awaits_subagent = not self.subagent and "subagent" in running
        self.has_background_jobs = bool(running - {"subagent"})

    def is_in_background(self) -> bool:
        # A command that outlasts its timeout is moved there.
        was_moved = value_at(self.payload, "tool_response", "backgroundTaskId")
        return bool(was_moved or value_at(self.payload, "tool_input", "run_in_background"))

    def shell_result(self) -> ShellResult | None:
        """Only the kind of event, and for a failure its text, tell the exit code."""
        if "error" in self.payload:
            error = text_at(self.payload, "error")
            is_cut = len(error) > _FAILURE_CHARACTERS
            first_line = re.match(r"Exit code (\d{1,3})\b\n?", error)
            if not first_line or self.payload.get("is_interrupt"):
                return ShellResult(error, None, is_cut)
            return ShellResult(error[first_line.end() :], int(first_line[1]), is_cut)
        if "tool_response" not in self.payload:
            return None
        response = self.payload["tool_response"]
        output = text_at(response, "stdout") + text_at(response, "stderr")
        if not isinstance(response, dict) or response.get("interrupted"):
            return ShellResult(output)
        if response.get("returnCodeInterpretation"):  # as for the exit code 1 of `grep` or `diff`
            return ShellResult(output)
        return ShellResult(output, 0, is_cut=bool(response.get("persistedOutputPath")))

    def complete(self, result: ShellResult) -> ShellResult:
        file = text_at(self.payload, "tool_response", "persistedOutputPath")
        output = transcripts.read_tail(file).decode(errors="replace")
        return result._replace(output=output or result.output)

    def forked_from(self) -> str | None:
        """The payload says only when the parent last answered, so find the closest to that."""
        from datetime import datetime  # noqa: PLC0415 (every hook loads this module)

        idle_seconds = self.payload.get("seconds_since_last_response")
        folder = os.path.dirname(self.transcript or "")
        if not isinstance(idle_seconds, int | float) or not os.path.isdir(folder):
            return None
        moment = time.time() - idle_seconds
        distances = {}
        for name in os.listdir(folder):
            path = os.path.join(folder, name)
            with suppress(OSError, ValueError):
                is_recent = os.path.getmtime(path) > moment - _CLOCK_SLACK_SECONDS
                if is_recent and name.endswith(".jsonl"):
                    answer = next(transcripts.latest_entries(path, '"type":"assistant"'), {})
                    answered_at = datetime.fromisoformat(text_at(answer, "timestamp")).timestamp()
                    distances[name.removesuffix(".jsonl")] = abs(answered_at - moment)
        return min(distances, key=distances.__getitem__, default=None)

    def parent_folder(self) -> str | None:
        return text_at(next(transcripts.latest_entries(self.transcript, '"cwd":'), {}), "cwd")

    def tools_in(self, entry: Payload) -> list[str] | None:
        if entry.get("type") not in ("user", "assistant"):
            return None
        blocks = list_at(entry, "message", "content")
        return [text_at(each, "name") for each in blocks if text_at(each, "type") == "tool_use"]


def _shown(call: Payload) -> ShownLines:
    """Return what Read showed. The range that was asked for is no evidence."""
    text = text_of(call.get("tool_response"))
    numbered = re.findall(r"^ *(\d{1,9})[\t→](.*)$", text, re.MULTILINE)
    lines = {int(number): line for number, line in numbered}
    return text_at(call, "tool_input", "file_path"), lines


CLIENT = Client(
    name="claude-code",
    title="Claude Code",
    max_bytes=30_000,
    next_step="Start Claude Code here, and approve the project's MCP server when it asks.",
    marks=(".claude", "CLAUDE.md"),
    server_file=Settings(".mcp.json", "mcpServers"),
    server=lambda arguments, setup: plain_server(arguments, setup) | {"alwaysLoad": True},
    hook_file=Settings(".claude/settings.json", allow_rule=f"mcp__{SERVER_NAME}__*"),
    local_hook_file=".claude/settings.local.json",
    hooks={
        "start": ["SessionStart"],
        "prompt": ["UserPromptSubmit"],
        "shell": ["PreToolUse", "PostToolUse", "PostToolUseFailure"],
        "read": ["PostToolBatch"],  # after PostToolUse, another hook can replace what Read shows
        "stop": ["SubagentStop", "Stop"],
    },
    matchers={"shell": "|".join(_Event.shell_tools)},
    handler=lambda line: {
        "hooks": [{"type": "command", "command": line.for_either_shell, "timeout": line.seconds}]
    },
    event=_Event,
)
