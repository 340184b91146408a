"""Checks that an ecosystem has found, before they have names and inputs."""

from collections.abc import Sequence
from dataclasses import dataclass

from failure_lens.policy.scaffold.project import Folder, is_within
from failure_lens.policy.scaffold.tools import Role, ToolUse, recognise


@dataclass(frozen=True)
class Candidate:
    """A command that could be a check."""

    role: Role
    argv: tuple[str, ...]
    source: str  # where it was learned from, to follow "From"
    cwd: str = "."
    # The simple commands that it leads to, such as those of the script that it runs.
    commands: tuple[tuple[str, ...], ...] = ()
    label: str = ""  # tells it from others of its role, if the name of its tool does not
    package: str = "."  # the folder that it is about
    scope: tuple[str, ...] = ()  # globs that take other packages out of its inputs
    env: tuple[tuple[str, str], ...] = ()
    ci_only: bool = False
    reads_all_text: bool = False  # by a plugin or a setting, whatever its tools do by default

    @classmethod
    def of(cls, folder: Folder, role: Role, argv: Sequence[str], source: str) -> "Candidate":
        """Make a candidate that runs one command in a folder."""
        return cls(role, tuple(argv), source, folder.name, (tuple(argv),), package=folder.name)

    @classmethod
    def of_tool(
        cls, folder: Folder, tool_use: ToolUse, source: str, launcher: Sequence[str] = ()
    ) -> "Candidate":
        """Make a candidate that runs a known tool in a folder, in its read-only form."""
        words = tool_use.read_only().words
        argv = (*launcher, *words)
        return cls(tool_use.tool.role, argv, source, folder.name, (words,), package=folder.name)

    @property
    def tool_uses(self) -> list[ToolUse]:
        """The known tools that it runs."""
        return [found for found in map(recognise, self.commands) if found]


def without_doubles(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Drop each candidate whose whole work another one does. Of two equals the first stays."""
    kept: list[Candidate] = []
    for candidate in candidates:
        if not any(_does_work_of(other, candidate) for other in kept):
            kept = [other for other in kept if not _does_work_of(candidate, other)]
            kept.append(candidate)
    return kept


def _does_work_of(first: Candidate, second: Candidate) -> bool:
    if first.ci_only and not second.ci_only:
        return False
    if not is_within(second.cwd, [first.cwd]):
        return False
    return all(does_command(first, second.cwd, command) for command in second.commands)


def does_command(candidate: Candidate, cwd: str, command: tuple[str, ...]) -> bool:
    """Tell whether a candidate does all that a command would do in the folder `cwd`."""
    if candidate.cwd == cwd and command in candidate.commands:
        return True
    wanted = recognise(command)
    if not wanted:
        return False
    for done in candidate.tool_uses:
        if wanted.tool.name not in (done.tool.name, *done.tool.includes):
            continue
        if candidate.cwd == cwd and done.arguments == wanted.read_only().arguments:
            return True
        is_for_files = done.tool.role in ("lint", "format")
        if is_for_files and done.is_for_whole_tree and is_within(cwd, [candidate.cwd]):
            return True
    return False
