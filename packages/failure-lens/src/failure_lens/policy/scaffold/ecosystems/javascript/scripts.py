"""The scripts of a package.json, and the commands that they lead to."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from failure_lens.policy.scaffold import shell
from failure_lens.policy.scaffold.ecosystems.javascript import manager
from failure_lens.policy.scaffold.project import Folder, table

Words = tuple[str, ...]

_SCRIPT_RUNNERS = ("npm-run-all", "npm-run-all2", "run-s", "run-p")
_WORKSPACE_RUNNERS = ("turbo", "nx", "lerna")
_WORKSPACE_WORDS = frozenset(
    {"-r", "--recursive", "--filter", "-F", "--workspaces", "--ws", "-ws", "--workspace"}
    | {"workspaces", "workspace"}
)
_DOING_NOTHING = ("echo", "exit", "true", ":")


class Call(NamedTuple):
    """A script that a command runs, with the arguments that it adds."""

    name: str
    arguments: Words = ()


class Scripts:
    """The scripts of the package in a folder."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.manifest = folder.json("package.json")
        scripts = table(self.manifest, "scripts")
        self.texts = {name: text for name, text in scripts.items() if isinstance(text, str)}

    def dependencies(self) -> list[str]:
        """Name the packages that this one depends on, in any way."""
        kinds = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
        return [name for kind in kinds for name in table(self.manifest, kind)]

    def steps(self, name: str) -> shell.Script:
        """Return a script's own commands, after those of its `pre` and before its `post` script."""
        texts = [self.texts.get(f"{when}{name}", "") for when in ("pre", "", "post")]
        script = shell.parse("\n".join(texts))
        commands = [each for each in script.commands if each.words]
        commands = [each for each in commands if each.words[0] not in _DOING_NOTHING]
        return shell.Script(commands, script.is_plain)

    def commands(self, name: str) -> list[Words]:
        """List the commands that a script leads to, through any other scripts of this package."""
        return list(self._commands(Call(name), seen=set()))

    def calls(self, words: Words) -> list[Call]:
        """List the scripts of this package that a command runs."""
        program, *arguments = words
        if program in _SCRIPT_RUNNERS:
            return self._matching(arguments)
        if program == "concurrently":
            patterns = [word.partition(":")[2] for word in arguments if ":" in word]
            calls = self._matching(patterns)
            for inner in shell.parse("\n".join(arguments)).commands:
                calls += self.calls(inner.words) if inner.words[1:] else []
            return calls
        if program == "node" and arguments[:1] == ["--run"]:
            return self._matching(arguments[1:2])
        if program in manager.BY_NAME and not runs_in_packages(words):
            return self._run_by_manager(program, arguments)
        return []

    def _commands(self, call: Call, seen: set[Call]) -> Iterator[Words]:
        if call in seen or len(seen) > len(self.texts) * 2:
            return
        seen.add(call)
        steps = [step.words for step in self.steps(call.name).commands]
        if steps:
            steps[-1] += call.arguments
        for words in steps:
            calls = self.calls(words)
            if not calls:
                yield words
            for inner in calls:
                yield from self._commands(inner, seen)

    def _matching(self, patterns: Sequence[str]) -> list[Call]:
        calls = []
        for pattern in patterns:
            calls += [Call(name) for name in self.texts if fnmatchcase(name, pattern)]
        return calls

    def _run_by_manager(self, program: str, arguments: list[str]) -> list[Call]:
        names = [word for word in arguments if not word.startswith("-")]
        if names[:1] in (["run"], ["run-script"]):
            del names[0]
        elif program == "bun" and names[:1] == ["test"]:
            return []
        if not names or names[0] not in self.texts or names[0] == "install":
            return []
        added = arguments[arguments.index(names[0]) + 1 :]
        if program == "npm":  # it keeps the options that come before `--` for itself
            added = added[added.index("--") :] if "--" in added else []
        return [Call(names[0], tuple(word for word in added if word != "--"))]


def runs_in_packages(words: Words) -> bool:
    """Tell whether a command only hands its work on to the packages of a workspace."""
    if any(word in _WORKSPACE_RUNNERS for word in words[:3]):
        return True
    options = {word.partition("=")[0] for word in words}
    if words[0] == "npm" and "-w" in options:
        return True
    return words[0] in manager.BY_NAME and not options.isdisjoint(_WORKSPACE_WORDS)
