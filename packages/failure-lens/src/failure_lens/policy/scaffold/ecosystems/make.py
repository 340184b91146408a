"""Make. A Makefile usually wraps the commands of an ecosystem, so it only fills the gaps."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from failure_lens.policy.scaffold import shell
from failure_lens.policy.scaffold.candidates import Candidate
from failure_lens.policy.scaffold.habits.makefile import TARGETS_BY_ROLE, Makefile
from failure_lens.policy.scaffold.project import Folder, is_on_path
from failure_lens.policy.scaffold.tools import is_unfit, recognise


def fill_gaps(folder: Folder, found: Sequence[Candidate]) -> Iterator[Candidate]:
    """Propose a target for each role that has no check yet, unless it repeats one that has."""
    makefile = Makefile(folder)
    tools_in_use = {each.tool for candidate in found for each in candidate.tool_uses}
    for role, targets in TARGETS_BY_ROLE.items():
        target = next(filter(makefile.does_something, targets), None)
        if not target or any(candidate.role == role for candidate in found):
            continue
        source = f'the "{target}" target of {makefile.name}'
        script = shell.parse(makefile.recipe(target))
        commands = tuple(command.words for command in script.commands if command.words)
        tools = {each.tool for each in map(recognise, commands) if each}
        missing = [words[0] for words in commands if _is_missing_tool(words)]
        if tools and tools <= tools_in_use:
            continue
        if any(map(is_unfit, commands)):
            folder.note(f"There is no check from {source}, as it rewrites files or never ends.")
        elif missing and role != "tests":
            folder.note_missing(missing[0], source)
        else:
            candidate = Candidate.of(folder, role, ["make", target], source)
            yield replace(candidate, commands=commands or candidate.commands)


def _is_missing_tool(words: tuple[str, ...]) -> bool:
    return recognise(words) is not None and "/" not in words[0] and not is_on_path(words[0])
