"""A command that a project is seen to run."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from failure_lens.policy.scaffold import shell
from failure_lens.policy.scaffold.tools import ToolUse, recognise

_VARIABLE = re.compile(r"\$\{(\w+)\}|\$\((\w+)\)|\$(\w+|@)")
_NEVER_FAILING = ("--exit-zero", "--version", "--help", "--collect-only", "--no-run")


@dataclass(frozen=True)
class Habit:
    """One simple command, and the circumstances in which the project runs it."""

    source: str  # the file
    cwd: str
    words: tuple[str, ...] = ()
    job: str = ""  # the same for commands that run on one machine
    needs_services: bool = False  # its job starts a database or the like
    variables: tuple[str, ...] = ()  # the names of those that CI sets for it, but for secrets
    shows_arguments: bool = True  # false if something else adds to them, as pre-commit does

    @cached_property
    def tool_use(self) -> ToolUse | None:
        """The known tool that the command checks the code with."""
        if any(word in _NEVER_FAILING for word in self.words):
            return None
        return recognise(self.words)

    def for_script(self, text: str) -> Iterator["Habit"]:
        """Make a habit like this one for each command of a script, following `cd` and variables."""
        cwd = self.cwd
        variables = {"@": ""}
        for command in shell.parse(text).commands:
            if not command.words:
                variables = dict(command.env) | variables  # later values are mostly under an `if`
            words = tuple(_expand_words(command.words, variables))
            if len(words) == 2 and words[0] == "cd":
                cwd = posixpath.normpath(posixpath.join(cwd, words[1]))
            elif words:
                yield replace(self, cwd=cwd, words=words)


def expand(text: str, variables: Mapping[str, str]) -> str:
    """Put in the values of the variables that are known, and leave the others."""
    return _VARIABLE.sub(lambda match: variables.get("".join(match.groups("")), match[0]), text)


def _expand_words(words: tuple[str, ...], variables: Mapping[str, str]) -> Iterator[str]:
    for word in words:
        expanded = expand(word, variables)
        if expanded == word:
            yield word
        else:
            yield from expanded.split()
