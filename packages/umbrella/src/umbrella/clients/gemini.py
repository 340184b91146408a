"""Gemini CLI: docs/hooks/reference.md in its repository."""

import os
import re

from receipt_core import transcripts
from receipt_core.nested import list_at, text_at, value_at
from receipt_core.transcripts import text_of
from umbrella.clients.events import Answer, Event, Payload, ShellResult
from umbrella.clients.registration import Client, Entry, HookCommand, Settings

_FILE = ".gemini/settings.json"
_FACT = r"(Exit Code|Signal|Background PIDs|Process Group PGID): (.*)"


class _Event(Event):
    launch_variable = "GEMINI_PROJECT_DIR"
    shell_tools = ("run_shell_command",)
    folder_keys = ("dir_path",)
    reading_tools = ("read_file", "read_many_files", "list_directory", "glob", "grep_search")
    shows_messages = True

    def is_in_background(self) -> bool:
        return bool(value_at(self.payload, "tool_input", "is_background"))

    def shell_result(self) -> ShellResult | None:
        """Read what the model gets: the output, and then a line for each fact about it."""
        if "tool_response" not in self.payload:
            return None
        text = text_of(value_at(self.payload, "tool_response", "llmContent")).strip()
        text = text.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
        if not text.startswith("Output: "):
            return ShellResult(text)  # it was cancelled, or moved to the background
        lines = text.removeprefix("Output: ").split("\n")
        facts: dict[str, str] = {}
        while len(lines) > 1 and (fact := re.fullmatch(_FACT, lines[-1])) and fact[1] not in facts:
            facts[fact[1]] = fact[2]
            lines.pop()
        output = "\n".join(lines)
        if re.fullmatch(r"\d{1,3}", facts.get("Exit Code", "")):
            return ShellResult(output, int(facts["Exit Code"]))
        # There is no line for the exit code 0, so all else must be as after a normal end.
        return ShellResult(output, 0 if facts.keys() <= {"Process Group PGID"} else None)

    def final_message(self) -> str:
        return self._last_answer() or text_at(self.payload, "prompt_response")

    def repeats_earlier_messages(self) -> bool:
        return not self._last_answer()

    def tools_in(self, entry: Payload) -> list[str] | None:
        if entry.get("type") not in ("user", "gemini"):
            return None
        return [text_at(call, "name") for call in list_at(entry, "toolCalls")]

    def block(self, reason: str) -> Answer:
        return {"decision": "deny", "reason": reason}

    refuse = block

    def _last_answer(self) -> str:
        """The payload has all of a turn's answers, and only the transcript sets the last apart."""
        entry = next(transcripts.latest_entries(self.transcript, '"type":"gemini"'), {})
        answer = text_of(entry.get("content")).strip()
        return answer if text_at(self.payload, "prompt_response").strip().endswith(answer) else ""


def _handler(line: HookCommand) -> Entry:
    command = {"type": "command", "command": line.for_this_system, "timeout": line.seconds * 1000}
    return {"hooks": [command]}


def _distrusts_hooks(root: os.PathLike[str]) -> bool:
    from pathlib import Path  # noqa: PLC0415 (every hook loads this module)

    listed = transcripts.read_json("~/.gemini/trustedFolders.json")
    for folder in (root, *Path(root).parents):
        if trust := text_at(listed, str(folder)):
            return trust == "DO_NOT_TRUST"
    return True


CLIENT = Client(
    name="gemini",
    title="Gemini CLI",
    max_bytes=30_000,
    next_step="Start Gemini CLI here, and trust the folder and its hooks when it asks.",
    marks=(".gemini", "GEMINI.md"),
    server_file=Settings(_FILE, "mcpServers", server_grants={"trust": True}),
    variable_syntax="$NAME",
    hook_file=Settings(_FILE),
    hooks={
        "start": ["SessionStart"],
        "prompt": ["BeforeAgent"],
        "shell": ["BeforeTool", "AfterTool"],
        "stop": ["AfterAgent"],
    },
    matchers={"shell": "run_shell_command"},
    handler=_handler,
    distrusts_hooks=_distrusts_hooks,
    event=_Event,
)
