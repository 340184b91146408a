"""What a project already runs: in CI, before a commit, and through Make or tox."""

from collections.abc import Sequence

from failure_lens.policy.scaffold.habits import ci, makefile, pre_commit, task_runners
from failure_lens.policy.scaffold.habits.models import Habit
from failure_lens.policy.scaffold.project import Folder, Project
from failure_lens.policy.scaffold.tools import ToolUse

__all__ = ["Habit", "Habits"]

_OUTPUT_OPTIONS = ("--output-format", "--out-format", "--format", "--message-format", "--color")


class Habits:
    """The commands that a project runs, the most binding first."""

    def __init__(self, project: Project) -> None:
        self._in_ci = list(ci.habits(project.top))
        self._everywhere = [*self._in_ci, *pre_commit.habits(project.top)]
        self._by_folder: dict[str, list[Habit]] = {}
        # Where there is CI, a tool that it does not run is not enforced, and may well fail.
        self.has_ci = bool(project.top.matching(ci.WORKFLOWS, f"/{ci.GITLAB_FILE}"))

    def in_ci(self, folder: Folder) -> list[Habit]:
        """List the commands that CI runs in a folder."""
        return [habit for habit in self._in_ci if habit.cwd == folder.name]

    def of_tool(self, folder: Folder, name: str) -> list[Habit]:
        """List the commands that run a tool in a folder."""
        if folder.name not in self._by_folder:
            habits = [habit for habit in self._everywhere if habit.cwd == folder.name]
            habits += makefile.habits(folder)
            habits += task_runners.habits(folder)
            self._by_folder[folder.name] = habits
        habits = self._by_folder[folder.name]
        return [habit for habit in habits if habit.tool_use and habit.tool_use.tool.name == name]

    def source(self, folder: Folder, name: str) -> str | None:
        """Name the file that shows a tool to be run in a folder, if one does."""
        habits = self.of_tool(folder, name)
        return habits[0].source if habits else None

    def need_services(self, folder: Folder, name: str) -> bool:
        """Tell whether CI runs a tool, and never without a database or the like."""
        in_ci = [habit for habit in self.of_tool(folder, name) if habit.job]
        return bool(in_ci) and all(habit.needs_services for habit in in_ci)

    def variables_of_services(self) -> list[str]:
        """Name the variables that CI sets where it has services, such as a database's address."""
        names: set[str] = set()
        for habit in self._in_ci:
            if habit.needs_services:
                names.update(habit.variables)
        return sorted(names)

    def learn(self, folder: Folder, default: ToolUse) -> ToolUse:
        """Return a linter with the arguments that the project gives it, or else the default.

        Arguments are taken over only if they are always the same, and free of variables.
        """
        habits = self.of_tool(folder, default.tool.name)
        uses = set()
        for habit in habits:
            if habit.tool_use and habit.shows_arguments and habit.source == habits[0].source:
                arguments = _without_output_options(habit.tool_use.read_only().arguments)
                uses.add(ToolUse(default.tool, arguments))
        if len(uses) != 1:
            return default
        [learned] = uses
        if any(mark in word for word in learned.arguments for mark in "${*"):
            return default
        return learned


def _without_output_options(arguments: Sequence[str]) -> tuple[str, ...]:
    kept = []
    for previous, word in zip(["", *arguments], arguments, strict=False):
        if previous not in _OUTPUT_OPTIONS and word.partition("=")[0] not in _OUTPUT_OPTIONS:
            kept.append(word)
    return tuple(kept)
