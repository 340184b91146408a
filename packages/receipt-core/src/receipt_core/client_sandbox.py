"""Whether a coding agent's client confines its shell, and how tightly.

Clients start hooks and servers outside that sandbox, and ours run code that the agent wrote.
"""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from receipt_core import transcripts
from receipt_core.nested import list_at, text_at, value_at
from receipt_core.system import IS_WINDOWS
from receipt_core.transcripts import read_json

_CLAUDE_MANAGED_FOLDERS = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")
_VSCODE_USER_FOLDERS = ("~/.config", "~/Library/Application Support", "~/AppData/Roaming")


class Sandbox(NamedTuple):
    """What the agent's shell may do, beyond reading."""

    writes_project: bool = True
    network: bool = False  # all of it; a list of allowed hosts counts as none
    writable: Sequence[Path] = ()


class Caller(NamedTuple):
    """A client that called a hook or a tool, with what it said about itself."""

    client: str  # as `umbrella init --client` spells it
    folder: Path  # where it was started
    transcript: str | None = None
    meta: Mapping[str, Any] = {}  # the `_meta` of a tool call


def sandbox_of(caller: Caller) -> Sandbox | None:
    """Return the confinement of the caller's shell, or None if it has the user's full rights."""
    find = _FINDERS.get(caller.client)
    return find(caller) if find else None


def _of_codex(caller: Caller) -> Sandbox | None:
    """Codex records each turn's policy. It confines its shell unless it is told not to."""
    transcript = caller.transcript
    if thread := text_at(caller.meta, "threadId"):
        transcript = transcripts.find_codex_transcript(thread)
    turns = transcripts.latest_entries(transcript, '"turn_context"')
    turn = next((entry for entry in turns if entry.get("type") == "turn_context"), {})
    policy = value_at(turn, "payload", "sandbox_policy")
    mode = text_at(caller.meta, "x-codex-turn-metadata", "sandbox_mode") or text_at(policy, "type")
    if mode in ("danger-full-access", "external-sandbox"):
        return None
    return Sandbox(
        writes_project=mode != "read-only",
        network=value_at(policy, "network_access") is True,
        writable=_paths(list_at(policy, "writable_roots")),
    )


def _of_claude_code(caller: Caller) -> Sandbox | None:
    home = os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"
    files = [f"{folder}/managed-settings.json" for folder in _CLAUDE_MANAGED_FOLDERS]
    files += [f"{caller.folder}/.claude/settings{kind}.json" for kind in (".local", "")]
    files.append(f"{home}/settings.json")
    layers = [value_at(read_json(file), "sandbox") for file in files]
    switches = (value_at(layer, "enabled") for layer in layers)
    if not next((switch for switch in switches if switch is not None), False):
        return None
    writable = [path for layer in layers for path in list_at(layer, "filesystem", "allowWrite")]
    return Sandbox(writable=_paths(writable))


def _of_cursor(caller: Caller) -> Sandbox | None:
    """Cursor confines its shell by default, except on Windows."""
    files = (f"{caller.folder}/.cursor/sandbox.json", "~/.cursor/sandbox.json")
    kinds = (text_at(read_json(file), "type") for file in files)
    kind = next(filter(None, kinds), "")
    if IS_WINDOWS or kind == "insecure_none":
        return None
    return Sandbox(writes_project=kind != "workspace_readonly")


def _of_copilot(caller: Caller) -> Sandbox | None:
    home = os.environ.get("COPILOT_HOME") or "~/.copilot"
    is_enabled = value_at(read_json(f"{home}/settings.json"), "sandbox", "enabled")
    return Sandbox() if is_enabled else None


def _of_gemini(caller: Caller) -> Sandbox | None:
    """Gemini CLI's other sandbox holds the whole client, with its hooks and servers."""
    files = [f"{folder}/.gemini/settings.json" for folder in (caller.folder, "~")]
    return Sandbox() if _is_switched_on("toolSandboxing", files) else None


def _of_vscode(caller: Caller) -> Sandbox | None:
    files = [f"{caller.folder}/.vscode/settings.json"]
    files += [f"{folder}/Code/User/settings.json" for folder in _VSCODE_USER_FOLDERS]
    return Sandbox() if _is_switched_on(r"chat\.[\w.]+\.sandbox\.enabled", files) else None


_FINDERS: dict[str, Callable[[Caller], Sandbox | None]] = {
    "claude-code": _of_claude_code,
    "codex": _of_codex,
    "copilot": _of_copilot,
    "cursor": _of_cursor,
    "gemini": _of_gemini,
    "vscode": _of_vscode,
}


def _is_switched_on(key: str, files: Sequence[str]) -> bool:
    """Look for a switch in settings that may hold comments. The first file to set it decides."""
    for file in files:
        text = transcripts.read_tail(os.path.expanduser(file)).decode(errors="replace")
        if switch := re.search(rf'(?m)^(?![ \t]*//).*"{key}"\s*:\s*"?(\w+)', text):
            return switch[1] not in ("false", "off")
    return False


def _paths(names: Sequence[object]) -> list[Path]:
    paths = [Path(os.path.expanduser(name)) for name in names if isinstance(name, str)]
    return [path for path in paths if path.is_absolute()]
