"""The targets of a Makefile, and what they run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from failure_lens.policy.scaffold.habits.models import Habit, expand
from failure_lens.policy.scaffold.project import Folder
from failure_lens.policy.scaffold.tools import Role

TARGETS_BY_ROLE: dict[Role, tuple[str, ...]] = {
    "tests": ("test", "tests", "check"),
    "lint": ("lint",),
    "types": ("typecheck", "type-check", "mypy"),
    "format": ("format-check", "check-format", "fmt-check"),
}

_ASSIGNMENT = re.compile(r"(?:export +)?(\w+) *[:?]{0,2}= *(.*)")
_RULE = re.compile(r"([\w ./-]++)::?+(?!=)([^#;]*);?([^#]*)")
_MAX_RECIPE_LINES = 500


@dataclass
class _Rule:
    prerequisites: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)


class Makefile:
    """A folder's Makefile. If there is none, it has no targets."""

    def __init__(self, folder: Folder) -> None:
        self.name = folder.first("GNUmakefile", "Makefile", "makefile") or "Makefile"
        self._rules: dict[str, _Rule] = {}
        self._variables = {"MAKE": "make"}
        current: list[_Rule] = []
        for line in folder.text(self.name).replace("\\\n", " ").split("\n"):
            if line.startswith("\t"):
                for rule in current:
                    rule.lines.append(line.strip().lstrip("@+-"))
            elif line.strip() and not line.startswith(("#", "if", "else", "endif")):
                current = self._read_line(line)

    def does_something(self, target: str) -> bool:
        """Tell whether a target has prerequisites or a recipe. One with neither always succeeds."""
        rule = self._rules.get(target, _Rule())
        return bool(rule.prerequisites or rule.lines)

    def recipe(self, target: str) -> str:
        """Return the script that a target runs, with those of the targets that it leads to."""
        lines: list[str] = []
        pending = [target]
        seen = set()
        while pending and len(lines) < _MAX_RECIPE_LINES:
            name = pending.pop(0)
            if name in seen or name not in self._rules:
                continue
            seen.add(name)
            pending += self._rules[name].prerequisites
            for line in self._rules[name].lines:
                lines.append(expand(line, self._variables))
                if lines[-1].startswith("make "):
                    pending += lines[-1].split()[1:]
        return "\n".join(lines)

    def _read_line(self, line: str) -> list[_Rule]:
        """Take note of a variable or a rule, and return the rules that the next recipe is for."""
        assignment = _ASSIGNMENT.match(line)
        if assignment:
            value = expand(assignment[2], self._variables)
            self._variables.setdefault(assignment[1], value[:1000])
            return []
        match = _RULE.match(line)
        if not match:
            return []
        rules = [self._rules.setdefault(target, _Rule()) for target in match[1].split()]
        for rule in rules:
            rule.prerequisites += match[2].split()
            if match[3].strip():
                rule.lines.append(match[3].strip())
        return rules


def habits(folder: Folder) -> Iterator[Habit]:
    """Find what the usual targets for testing and linting run."""
    makefile = Makefile(folder)
    in_makefile = Habit(folder.from_root(makefile.name), folder.name)
    for targets in TARGETS_BY_ROLE.values():
        for target in targets:
            # Each line of a recipe has a shell of its own.
            for line in makefile.recipe(target).split("\n"):
                yield from (h for h in in_makefile.for_script(line) if h.cwd == folder.name)
