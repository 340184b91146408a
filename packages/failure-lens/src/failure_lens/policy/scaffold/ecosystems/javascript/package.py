"""The checks of one JavaScript package."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property

from failure_lens.policy.scaffold import tools
from failure_lens.policy.scaffold.candidates import Candidate, does_command
from failure_lens.policy.scaffold.ecosystems.javascript.manager import Manager
from failure_lens.policy.scaffold.ecosystems.javascript.scripts import (
    Scripts,
    Words,
)
from failure_lens.policy.scaffold.habits import Habit, Habits
from failure_lens.policy.scaffold.project import is_on_path, is_side_folder
from failure_lens.policy.scaffold.shell import SimpleCommand
from failure_lens.policy.scaffold.tools import Role, ToolUse

# The usual names of scripts, the likeliest first. A hyphen stands for any separator.
_NAMES_BY_ROLE: dict[Role, str] = {
    "tests": "test test-ci test-run test-unit tests unit",
    "lint": "lint lint-check check-lint lint-ci test-lint eslint test-eslint",
    "types": "typecheck type-check check-types check-type types-check test-types types tsc",
    "format": "format-check check-format prettier-check fmt-check check-fmt lint-format",
}
_NAMES_OF_SEVERAL = ("check", "ci", "verify", "validate")
_NAMES_OF_FORMATTERS = ("format", "fmt")
_SUITE_APART = re.compile(r"(?:test\W)?(e2e|browser|cypress|playwright|db|database)(?:\Wci)?")
_NOT_A_CHECK = re.compile(
    r"^(?:build|compile|prepare|release|publish|docs)|\b(?:fix|watch|dev|debug|bench|cov(?:erage)?)\b"
)
_MARKDOWN_PLUGIN = re.compile(r"@eslint/markdown|eslint-plugin-(?:markdown|mdx)")
_PACKAGES_OF_PROGRAMS = {
    "tsc": "typescript",
    "playwright": "@playwright/test",
    "markdownlint": "markdownlint-cli",
}
_OUT_OF_WATCH_MODE = (("CI", "1"),)


class PackageChecks:
    """Chooses among a package's scripts, so that each piece of work is done once."""

    def __init__(self, scripts: Scripts, manager: Manager, habits: Habits) -> None:
        self._scripts = scripts
        self._folder = scripts.folder
        self._manager = manager
        self._habits = habits
        self._found: list[Candidate] = []
        self._seen: set[str] = set()

    def find(self, run_by_root: Collection[str] = ()) -> list[Candidate]:
        """Propose the scripts with the usual names, and what else is run to check the code.

        `run_by_root` names scripts that the checks of a workspace run in each of its packages.
        """
        for role, names in _NAMES_BY_ROLE.items():
            existing = self._named(names.split())
            fit = [name for name in existing if self._is_fit(name)]
            for name in (fit or existing)[:1]:
                self._add_script(name, role)
        for name in filter(self._is_further_suite, self._scripts.texts):
            self._add_script(name, "tests")
        for name in (*self._named(_NAMES_OF_SEVERAL), *self._formatters()):
            self._add_script(name, None)
        for name in self._scripts.texts:
            if name in run_by_root or self._runs_in_ci(name):
                self._add_if_new(name)
        self._add_bare_tools()
        return self._found

    def _is_further_suite(self, name: str) -> bool:
        """Tell whether a script runs tests that the `test` script cannot be trusted to."""
        if _SUITE_APART.fullmatch(name):
            return self._role_of(name) in ("tests", None)
        if self._scripts.commands("test") or _NOT_A_CHECK.search(name):
            return False
        return name.startswith("test") and self._role_of(name) == "tests" and self._is_fit(name)

    def _add_if_new(self, name: str) -> None:
        """Propose a script, unless it is just a variant of a check that we have."""
        wanted = {each.tool for each in self._tool_uses(name)}
        in_use = {each.tool for found in self._found for each in found.tool_uses}
        if not _NOT_A_CHECK.search(name) and (wanted - in_use or self._needs_services(name)):
            self._add_script(name, None)

    def _named(self, names: Sequence[str]) -> list[str]:
        by_plain_name = {re.sub(r"[:._]", "-", name): name for name in self._scripts.texts}
        found = [by_plain_name[name] for name in names if name in by_plain_name]
        return [name for name in found if self._scripts.commands(name)]

    def _formatters(self) -> list[str]:
        """List the formatting scripts that may be enforced: CI, if there is any, would say so."""
        names = self._named(_NAMES_OF_FORMATTERS)
        return [name for name in names if self._is_fit(name) or not self._habits.has_ci]

    def _tool_uses(self, name: str) -> list[ToolUse]:
        return [each for each in map(tools.recognise, self._scripts.commands(name)) if each]

    def _role_of(self, name: str) -> Role | None:
        roles = [each.tool.role for each in self._tool_uses(name)]
        return min(roles, key=tools.ROLES.index, default=None)

    def _is_fit(self, name: str) -> bool:
        return not any(map(tools.is_unfit, self._scripts.commands(name)))

    def _is_done(self, words: Words) -> bool:
        local = [found for found in self._found if not found.ci_only]
        return any(does_command(found, self._folder.name, words) for found in local)

    def _add_script(self, name: str, usual_role: Role | None) -> None:
        """Propose a script as it is, or else those of its steps that are fit and not yet done."""
        role = usual_role or self._role_of(name)
        commands = self._scripts.commands(name)
        if name in self._seen or not role or all(map(self._is_done, commands)):
            return
        self._seen.add(name)

        is_fit = self._is_fit(name)
        repeats = any(self._is_done(words) for words in commands if tools.recognise(words))
        mixes_suites = len({_needs_browser(words) for words in commands}) > 1
        if (not is_fit or repeats or mixes_suites) and self._can_be_split(name):
            for step in self._scripts.steps(name).commands:
                self._add_step(name, step)
        elif is_fit:
            self._add(self._candidate(name, role, self._manager.run_script(name), commands))
        else:
            self._folder.note(
                f"There is no check from {self._source(name)}, as it rewrites files or never ends."
            )

    def _can_be_split(self, name: str) -> bool:
        """Tell whether each step is a known tool, so that none prepares the ground for the next."""
        if not self._scripts.steps(name).is_plain:
            return False
        return all(map(tools.recognise, self._scripts.commands(name)))

    def _add_step(self, name: str, step: SimpleCommand) -> None:
        calls = self._scripts.calls(step.words)
        for call in calls:
            self._add_script(call.name, None)
        tool_use = tools.recognise(step.words)
        if calls or not tool_use or self._is_done(step.words):
            return
        words = tool_use.read_only().words
        argv = words if words[0] in ("node", "bun") else (*self._manager.run_program, *words)
        candidate = self._candidate(name, tool_use.tool.role, argv, [words])
        self._add(replace(candidate, env=tuple(dict(candidate.env + step.env).items())))

    def _add_bare_tools(self) -> None:
        """Propose the tools that the package plainly uses, though no script runs them."""
        wanted = {}
        settings = self._folder.text("tsconfig.json")
        # Settings that only refer to other projects would check no file.
        has_files = settings and '"references"' not in settings
        if has_files and not self._habits.has_ci and not is_side_folder(self._folder.name):
            wanted[tools.use("tsc", "--noEmit")] = self._folder.from_root("tsconfig.json")
        for habit in self._habits.in_ci(self._folder):
            is_plain = not any(mark in word for word in habit.words for mark in "$*")
            if habit.tool_use and is_plain and not self._scripts.calls(habit.words):
                wanted[habit.tool_use] = habit.source

        for tool_use, source in wanted.items():
            is_new = all(found.role != tool_use.tool.role for found in self._found)
            if is_new and self._is_declared(tool_use.words[0]):
                launcher = self._manager.run_program
                candidate = Candidate.of_tool(self._folder, tool_use, source, launcher)
                self._add(replace(candidate, ci_only=tool_use.tool.needs_browser))

    def _candidate(self, name: str, role: Role, argv: Words, commands: list[Words]) -> Candidate:
        source = f"{self._source(name)}: {self._scripts.texts[name]}"
        is_apart = role == "tests" and (self._needs_services(name) or _SUITE_APART.fullmatch(name))
        return replace(
            Candidate.of(self._folder, role, argv, source),
            commands=tuple(commands),
            label=re.sub(r"^(?:test|check)s?\b", "", name),
            env=_OUT_OF_WATCH_MODE if role == "tests" else (),
            ci_only=bool(is_apart) or any(map(_needs_browser, commands)),
        )

    def _add(self, candidate: Candidate) -> None:
        programs = [tool_use.words[0] for tool_use in candidate.tool_uses]
        missing = [
            name for name in programs if not self._is_declared(name) and not is_on_path(name)
        ]
        if missing and candidate.role != "tests":
            self._folder.note_missing(missing[0], self._folder.from_root("package.json"))
            return
        lints_markdown = "eslint" in programs and _MARKDOWN_PLUGIN.search(self._package_lists)
        self._found.append(replace(candidate, reads_all_text=bool(lints_markdown)))

    def _needs_services(self, name: str) -> bool:
        runs = self._runs_in_ci(name)
        return bool(runs) and all(habit.needs_services for habit in runs)

    def _runs_in_ci(self, name: str) -> list[Habit]:
        runs = []
        for habit in self._habits.in_ci(self._folder):
            if name in [call.name for call in self._scripts.calls(habit.words)]:
                runs.append(habit)
        return runs

    def _is_declared(self, program: str) -> bool:
        """Tell whether a tool is installed, or will be, for this package or the workspace."""
        if any(each.exists(f"node_modules/.bin/{program}") for each in self._folder.upwards()):
            return True
        package = re.escape(_PACKAGES_OF_PROGRAMS.get(program, program))
        return bool(re.search(rf"""[\s"'/]{package}["'@:]""", self._package_lists))

    @cached_property
    def _package_lists(self) -> str:
        """The names of the packages that are required here and above, and the lock files."""
        texts = []
        for each in self._folder.upwards():
            texts += [f'"{name}"' for name in Scripts(each).dependencies()]
            texts += map(each.text, self._manager.lock_files)
        return "\n".join(texts)

    def _source(self, name: str) -> str:
        return f'the "{name}" script of {self._folder.from_root("package.json")}'


def _needs_browser(words: Words) -> bool:
    tool_use = tools.recognise(words)
    if not tool_use:
        return False
    return tool_use.tool.needs_browser or any(word.startswith("--browser") for word in words)
