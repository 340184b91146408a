"""The tools that pre-commit runs."""

from collections.abc import Iterator

from failure_lens.policy.scaffold.habits.models import Habit
from failure_lens.policy.scaffold.project import Folder, strings, tables

_FILE = ".pre-commit-config.yaml"
# Most hooks have the name of their program.
_COMMANDS_OF_HOOKS = {
    "ruff": "ruff check",
    "ruff-check": "ruff check",
    "ruff-format": "ruff format",
    "black-jupyter": "black",
    "ty": "ty check",
    "golangci-lint": "golangci-lint run",
    "golangci-lint-full": "golangci-lint run",
    "go-vet": "go vet",
    "clippy": "cargo clippy",
    "fmt": "cargo fmt",
}


def habits(top: Folder) -> Iterator[Habit]:
    """Find the tools of the hooks that run on each commit."""
    for repository in tables(top.yaml(_FILE).get("repos")):
        for hook in tables(repository.get("hooks")):
            if strings(hook.get("stages")) == ["manual"]:
                continue
            name = "".join(strings(hook.get("id")))
            command = "".join(strings(hook.get("entry"))) or _COMMANDS_OF_HOOKS.get(name, name)
            is_whole = "entry" in hook and hook.get("pass_filenames") == "false"
            if is_whole:
                command = " ".join([command, *strings(hook.get("args"))])
            yield from Habit(_FILE, ".", shows_arguments=is_whole).for_script(command)
