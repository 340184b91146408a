"""What `umbrella init` adds to a client's settings."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from receipt_core.system import IS_WINDOWS

SERVER_NAME = "receipts"
HOOK_SECONDS = 60  # for a hook's own work, without the checks that it runs
FORWARDED_VARIABLES = "RECEIPTS_FORWARDED"


class Setup(NamedTuple):
    """How the user wants a client connected."""

    allow_execution: bool = False
    check_seconds: int = 0  # for how long the stop hook may run checks
    pass_env: Sequence[str] = ()  # the variables that checks need from the user
    inherited_env: Sequence[str] = ()  # those that every check gets, if they are set
    is_local: bool = False
    is_plugin: bool = False
    program: str = "umbrella"  # as the hooks' shell is to spell it


class Settings(NamedTuple):
    """Our part of one of a client's project files."""

    file: str
    server_table: str | None = None  # the key under which the file lists MCP servers
    server: Mapping[str, Any] = {}
    server_grants: Mapping[str, Any] = {}  # keys of the server that let its tools run unasked
    allow_rule: str | None = None  # an entry of `permissions.allow` that does the same
    hooks: Mapping[str, Sequence[Mapping[str, Any]]] = {}  # entries, by the client's event
    defaults: Mapping[str, Any] = {}  # top-level keys that we need, unless the user has set them


class HookCommand(NamedTuple):
    """The command line of one hook."""

    event: str  # as `umbrella hook` names it
    client: str
    setup: Setup

    @property
    def seconds(self) -> int:
        """For how long the client must wait for it."""
        if self.event == "stop":
            return HOOK_SECONDS + self.setup.check_seconds
        return HOOK_SECONDS

    @property
    def plain(self) -> str:
        """The command alone."""
        line = f"{self.setup.program} hook {self.event} --client {self.client}"
        if self.setup.is_plugin:
            return f"{line} --plugin"
        if self.event == "stop" and self.setup.allow_execution:
            return f"{line} --run"
        return line

    @property
    def for_sh(self) -> str:
        """The command for a POSIX shell, silent for a teammate who does not have Receipts."""
        if self.setup.is_plugin:
            return self.plain  # whoever installed it has Receipts, and any shell can run this
        return f"command -v {self._executable} >/dev/null || exit 0; {self.plain}"

    @property
    def for_powershell(self) -> str:
        """The same for PowerShell."""
        is_installed = f"Get-Command {self._executable} -ErrorAction Ignore"
        return f"if ({is_installed}) {{ & {self.plain} }}"

    @property
    def for_this_system(self) -> str:
        """The command for a client that takes only one, and runs it in the system's shell."""
        if IS_WINDOWS and not self.setup.is_plugin:
            return self.for_powershell
        return self.for_sh

    @property
    def _executable(self) -> str:
        """The first word of the program, which the user may have quoted."""
        program = self.setup.program
        if program[0] in "\"'":
            return program[: program.index(program[0], 1) + 1]
        return program.split()[0]


def group(handler: Mapping[str, Any], matcher: str | None = None) -> dict[str, Any]:
    """Wrap a command hook as Claude Code, Codex and Gemini CLI list them."""
    entry: dict[str, Any] = {"matcher": matcher} if matcher else {}
    entry["hooks"] = [{"type": "command", **handler}]
    return entry


def forward(references: Mapping[str, str]) -> dict[str, str]:
    """Return a server's `env` table, for a client that turns an unset variable into an empty one.

    The table also names its own variables, so that the server can unset the empty ones again.
    """
    return {**references, FORWARDED_VARIABLES: " ".join(references)}


def unset_empty_variables() -> None:
    """Unset those of the variables that `forward` named which have arrived empty."""
    for name in os.environ.pop(FORWARDED_VARIABLES, "").split():
        if os.environ.get(name) == "":
            del os.environ[name]
