"""Building what a package of a workspace imports, before the package is checked.

Where a package is imported from its build output, a check that skips the build would judge
yesterday's code and still count as fresh.
"""

import json
import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace

from failure_lens.policy.scaffold.candidates import Candidate
from failure_lens.policy.scaffold.ecosystems.javascript.manager import Manager
from failure_lens.policy.scaffold.ecosystems.javascript.scripts import Scripts, runs_in_packages
from failure_lens.policy.scaffold.project import strings
from receipt_core.commands import quote

_ENTRY_KEYS = ("main", "module", "types", "exports", "bin")
_ENTRY_FOLDER = re.compile(r'"(?:\./)?([\w-]+)/[^"]*\.\w+"')


class Builds:
    """Knows which members of a workspace have to be built, and in which order."""

    def __init__(self, root: Scripts, members: Sequence[Scripts], manager: Manager) -> None:
        self._manager = manager
        self._by_name: dict[str, Scripts] = {}
        for member in members:
            self._by_name |= dict.fromkeys(strings(member.manifest.get("name")), member)
        across_packages = filter(runs_in_packages, root.commands("test"))
        self._root_builds_for_tests = any("build" in words for words in across_packages)

    def before(self, candidate: Candidate, member: Scripts) -> Candidate:
        """Return a member's check, with the builds that it needs put in front."""
        if candidate.role not in ("tests", "types"):
            return candidate
        needed = [each for each in self._dependencies_first(member) if _is_built(each)]
        builds_itself = set(member.commands("build")) <= set(candidate.commands)
        if builds_itself or not self._root_builds_for_tests:
            needed = [each for each in needed if each is not member]

        steps = [self._build_command(each, candidate.cwd) for each in needed]
        if not steps:
            return candidate
        steps.append(candidate.argv)
        line = " && ".join(" ".join(map(quote, step)) for step in steps)
        return replace(candidate, argv=(*self._manager.run_shell_line, line))

    def _dependencies_first(self, member: Scripts) -> list[Scripts]:
        ordered = []
        seen = set()

        def visit(package: Scripts) -> None:
            seen.add(package)
            for name in package.dependencies():
                if name in self._by_name and self._by_name[name] not in seen:
                    visit(self._by_name[name])
            ordered.append(package)

        visit(member)
        return ordered

    def _build_command(self, package: Scripts, cwd: str) -> tuple[str, ...]:
        name = self._manager.name
        path = posixpath.relpath(package.folder.name, cwd)
        if path == ".":
            return (name, "run", "build")
        if name == "bun":  # it takes its options only after `run`
            return (name, "run", self._manager.folder_option, path, "build")
        return (name, self._manager.folder_option, path, "run", "build")


def _is_built(package: Scripts) -> bool:
    """Tell whether a package is imported from a folder that is not in the repository."""
    if "build" not in package.texts:
        return False
    entries = json.dumps([package.manifest.get(key) for key in _ENTRY_KEYS])
    return any(not package.folder.child(name).files() for name in _ENTRY_FOLDER.findall(entries))
