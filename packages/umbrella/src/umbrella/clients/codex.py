"""Codex CLI. Its hook schemas, in codex-rs/hooks/schema of its repository, forbid extra keys."""

import os

from receipt_core import transcripts
from receipt_core.nested import text_at, value_at
from umbrella.clients.events import Event, Payload, ShellResult
from umbrella.clients.registration import SERVER_NAME, Client, Entry, HookCommand, Settings, Setup

_HOOKS_FILE = ".codex/hooks.json"
_OUR_TOOLS = f"mcp__{SERVER_NAME}__"

# Codex hands a server only the variables that it is told to. These say which environment is
# active, and where the transcripts and the ledger are.
_VARIABLES = ("VIRTUAL_ENV", "CONDA_PREFIX", "CODEX_HOME", "EVIDENCE_LEDGER_DB")


class _Event(Event):
    reading_tools = ("update_plan", "view_image", "web_search_call")
    may_cut_results = True

    def __init__(self, payload: Payload, default_folder: str) -> None:
        super().__init__(payload, default_folder)
        self.transcript = text_at(payload, "agent_transcript_path") or self.transcript
        self.asks_for_receipts = self.tool.startswith(_OUR_TOOLS)

    def shell_result(self) -> ShellResult | None:
        if "tool_response" not in self.payload:
            return None
        output = text_at(self.payload, "tool_response")
        return ShellResult(output, is_cut=output.startswith("Warning: truncated output"))

    def complete(self, result: ShellResult) -> ShellResult:
        """Only the transcript has a command's exit code and its folder."""
        from urllib.request import url2pathname  # noqa: PLC0415 (every hook loads this module)

        transcript = self.transcript if self.call_id else None
        for entry in transcripts.latest_entries(transcript, self.call_id):
            item = value_at(entry, "payload", "item")
            if text_at(item, "type") == "CommandExecution" and text_at(item, "id") == self.call_id:
                code = item.get("exit_code")
                exit_code = code if isinstance(code, int) else None
                folder = url2pathname(text_at(item, "cwd").removeprefix("file://"))
                return result._replace(exit_code=exit_code, folder=folder)
        return result

    def forked_from(self) -> str | None:
        first = next(transcripts.entries_after(self.transcript, 0), {})
        return text_at(first, "payload", "forked_from_id")

    def tools_in(self, entry: Payload) -> list[str] | None:
        if entry.get("type") != "response_item":
            return None
        kind = text_at(entry, "payload", "type")
        return [text_at(entry, "payload", "name") or kind] if kind.endswith("_call") else []


def _server(arguments: list[str], setup: Setup) -> Entry:
    names = list(dict.fromkeys([*_VARIABLES, *setup.inherited_env, *setup.pass_env]))
    return {"command": "umbrella", "args": arguments, "startup_timeout_sec": 30, "env_vars": names}


def _handler(line: HookCommand) -> Entry:
    shells = {"command": line.for_sh, "commandWindows": line.plain}
    return {"hooks": [{"type": "command", **shells, "timeout": line.seconds}]}


def _distrusts_hooks(root: os.PathLike[str]) -> bool:
    configuration = transcripts.read_tail(os.path.join(transcripts.codex_home(), "config.toml"))
    file = os.path.normpath(os.path.join(root, _HOOKS_FILE))
    return os.fsencode(f"{file}:stop:") not in configuration


CLIENT = Client(
    name="codex",
    title="Codex",
    max_bytes=8000,
    next_step="Start Codex here, trust the project, and trust the hooks in /hooks: "
    "until then it skips them.",
    marks=(".codex",),
    server_file=Settings(
        ".codex/config.toml",
        "mcp_servers",
        server_grants={"default_tools_approval_mode": "approve"},
        # Codex does not wait for a server, so its tools would miss the first request. With
        # `required = true` it would not start for a teammate who does not have Receipts.
        defaults={"mcp_optional_startup_grace_ms": 30_000},
    ),
    server=_server,
    hook_file=Settings(_HOOKS_FILE),
    hooks={
        "start": ["SessionStart"],
        "prompt": ["UserPromptSubmit"],
        "shell": ["PreToolUse", "PostToolUse"],
        "read": ["PreToolUse"],
        "stop": ["SubagentStop", "Stop"],
    },
    matchers={"shell": "Bash", "read": f"{_OUR_TOOLS}(scope|verify)_.*"},
    handler=_handler,
    distrusts_hooks=_distrusts_hooks,
    event=_Event,
)
