"""What a client tells a hook, and the answers that it takes."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from receipt_core import transcripts
from receipt_core.errors import ReceiptError
from receipt_core.nested import text_at

Payload = Mapping[str, Any]
Answer = dict[str, Any]
ShownLines = tuple[str, Mapping[int, str]]  # a file's path, and lines of it by number

_OUR_READING_TOOL = r"receipts\W?_*(?:scope_|ledger_|verify_work|inspect_change|build_context)"


class ShellResult(NamedTuple):
    """How a command in the agent's shell ended."""

    output: str
    exit_code: int | None = None  # None if the client does not say, or it has not ended
    is_cut: bool = False  # the client left out part of the output
    folder: str | None = None  # where the command started, if the client tells only now


class Event:
    """A hook's payload, read as Claude Code and most others write it.

    Making one reads no file. Methods may, so a hook with nothing to do calls few of them.
    """

    launch_variable = ""  # tells a hook where the client was started
    shell_tools: Sequence[str] = ("Bash",)
    folder_keys: Sequence[str] = ()  # by which a shell call may say where it starts
    shell_keeps_state = False  # it stays where a command leaves it, and nobody says where
    reading_tools: Sequence[str] = ()  # those of the client's own that cannot write
    shows_messages = False  # what `tell` says is sure to reach the user
    may_cut_results = False  # so that only its transcript tells what the model was shown
    lists_jobs = False  # a stop says which of the shell's background calls are still running

    # What only some clients report.
    is_from_user = True  # the prompt is not the client's own note that a task has ended
    reads: Sequence[ShownLines] = ()  # what the client's own reader showed to the model
    asks_for_receipts = False  # a tool is about to report on what has been read
    awaits_subagent = False
    has_background_jobs = False  # which may go on editing after the stop

    def __init__(self, payload: Payload, default_folder: str) -> None:
        self.payload = payload
        session_keys = ("conversation_id", "session_id", "sessionId")
        self.session = next((str(payload[key]) for key in session_keys if payload.get(key)), None)
        self.subagent = text_at(payload, "agent_id")
        self.transcript = text_at(payload, "transcript_path") or None
        # Where the agent stands, or the folders of its workspace.
        self.folders = _folders(payload, default_folder)
        launch_folder = os.environ.get(self.launch_variable, "")
        self.launch_folder = launch_folder if os.path.isdir(launch_folder) else None

        self.is_fork = payload.get("source") == "fork"
        self.prompt = text_at(payload, "prompt")
        self.is_interrupted = payload.get("status") in ("aborted", "error")
        self.is_planning = payload.get("permission_mode") == "plan"

        self.tool = text_at(payload, "tool_name")
        self.call_id = text_at(payload, "tool_use_id")
        self.command = text_at(payload, "tool_input", "command")
        named_folders = (text_at(payload, "tool_input", key) for key in self.folder_keys)
        self.named_folder = next(filter(None, named_folders), "")

    def is_in_background(self) -> bool:
        return False

    def shell_result(self) -> ShellResult | None:
        """Return what the payload says of the command's end, or None before it has run."""
        return None

    def complete(self, result: ShellResult) -> ShellResult:
        """Add to a shell result what the client keeps in its files."""
        return result

    def forked_from(self) -> str | None:
        """Return the id of a fork's parent, if it can be told."""
        return None

    def parent_folder(self) -> str | None:
        """Return where the agent that started a subagent stands, if it can be told."""
        return None

    def final_message(self) -> str:
        return text_at(self.payload, "last_assistant_message")

    def repeats_earlier_messages(self) -> bool:
        """Tell whether `final_message` starts with the turn's other messages."""
        return False

    def tools_in(self, entry: Payload) -> list[str] | None:
        """Name the tools that an entry of the transcript calls. None stands for no message."""
        return None

    def may_have_written(self, since: int) -> bool:
        """Tell whether a tool that can write was called since the transcript had this size."""
        has_messages = False
        for entry in transcripts.entries_after(self.transcript, since):
            tools = self.tools_in(entry)
            has_messages = has_messages or tools is not None
            for tool in tools or ():
                if tool not in self.reading_tools and not re.search(_OUR_READING_TOOL, tool):
                    return True
        if has_messages:
            return False
        return since == 0 or self.may_have_written(0)  # it may have been rewritten

    def brief(self, text: str) -> Answer:
        """Answer a start with something for the model to know."""
        return {"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": text}}

    def refuse(self, reason: str) -> Answer:
        """Answer that a shell command must not run."""
        decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}

    def block(self, reason: str) -> Answer:
        """Answer a stop by sending the agent back to work."""
        return {"decision": "block", "reason": reason}

    @staticmethod
    def tell(message: str) -> Answer:
        """Answer with a message for the user, and let the agent go on or stop."""
        return {"systemMessage": message}


def _folders(payload: Payload, default: str) -> list[str]:
    names = [payload["cwd"]] if payload.get("cwd") else payload.get("workspace_roots") or [default]
    return [_real_path(name) for name in (names if isinstance(names, list) else [None])]


def _real_path(name: object) -> str:
    if not isinstance(name, str) or "\0" in name:
        raise ReceiptError("The hook's input names a folder that is no path.")
    if sys.platform == "win32" and name[:1] == "/" and name[2:3] == ":":
        name = name[1:]  # Cursor gives the path of a URI
    return os.path.realpath(name)
