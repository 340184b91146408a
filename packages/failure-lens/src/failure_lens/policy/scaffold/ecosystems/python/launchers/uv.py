"""uv."""

from collections.abc import Sequence

from failure_lens.policy.scaffold.ecosystems.python.launchers.base import Argv, start_through
from failure_lens.policy.scaffold.ecosystems.python.manifest import Manifest, Requirements
from failure_lens.policy.scaffold.habits import Habits
from failure_lens.policy.scaffold.project import strings, table

PROJECT_COMMANDS = (("uv", "run"), ("uv", "sync"))
_ALL_OPTIONS = ("--all-extras", "--all-groups")


class Uv:
    """uv installs what a command needs as it starts it, so there is nothing to set up."""

    def __init__(
        self,
        manifest: Manifest,
        members: Sequence[Manifest],
        habits: Habits,
        programs: Sequence[str],
    ) -> None:
        self._manifests = [manifest, *members]
        # Without one of these, uv would write a lock file into the project.
        options = ["--frozen" if manifest.folder.first("uv.lock") else "--isolated"]
        if members:
            options.append("--all-packages")
        # All checks get the same options, or each would change the environment of the others.
        chosen = dict.fromkeys(self._options_in_ci(habits))
        for program in dict.fromkeys(programs):
            chosen |= dict.fromkeys(self._options_for(program, list(chosen)))
        self._runner = ("uv", "run", *options, *chosen)

    def start(self, program: str) -> Argv | None:
        """Return the words that start a tool, or None if the tool is not there."""
        if program == "pytest" and not self._providing(program):
            return (*self._runner, "--with", "pytest", "pytest")
        return start_through(self._runner, program, bool(self._providing(program)))

    def advise_setup(self) -> None:
        """Do nothing, as there is nothing to set up."""

    def _providing(self, program: str) -> list[Requirements]:
        found = [each for manifest in self._manifests for each in manifest.providing(program)]
        return [each for each in found if each.kind in ("main", "extra", "group")]

    def _options_for(self, program: str, chosen: Sequence[str]) -> list[str]:
        """Return the option that installs a tool, unless it is installed anyway."""
        settings = table(self._manifests[0].tools, "uv")
        default_groups = strings(settings.get("default-groups", "dev"))
        options = []
        for each in self._providing(program):
            option = f"--{each.kind}={each.name}"
            is_default = each.kind == "group" and bool({"all", each.name} & set(default_groups))
            is_chosen = option in chosen or f"--all-{each.kind}s" in chosen
            if each.kind == "main" or is_default or is_chosen:
                return []
            options.append(option)
        return options[:1]

    def _options_in_ci(self, habits: Habits) -> list[str]:
        """Return the extras and groups of the first CI job that runs the tests."""
        folder = self._manifests[0].folder
        jobs = [habit.job for habit in habits.of_tool(folder, "pytest") if habit.job]
        known = [f"--{each.kind}={each.name}" for each in self._manifests[0].requirements]
        options = []
        for habit in habits.in_ci(folder):
            if habit.job in jobs[:1] and habit.words[:2] in PROJECT_COMMANDS:
                pairs = map("=".join, zip(habit.words, habit.words[1:], strict=False))
                options += [word for word in (*habit.words, *pairs) if word in known]
                options += [word for word in habit.words if word in _ALL_OPTIONS]
        if "--all-extras" in options:  # uv refuses both together
            return [option for option in options if not option.startswith("--extra=")]
        return options
