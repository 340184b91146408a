"""Reducing a command to what decides its result, so that two spellings can be compared."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from umbrella.hooks.shell.programs import is_assignment, is_python, program_name

# Flags that change only what is printed. Each pattern matches a flag, or a flag and its value with
# a space between them. pytest's `-x` is here too: it says so when it has stopped early.
_NODE_TEST_FLAGS = r"--(no-)?colors?|--verbose|--silent|--reporters?[= ](verbose|default|dot|spec)"
_OUTPUT_FLAGS = {
    "pytest": (
        r"-[qvsxl]+|-r ?[a-zA-Z]+|--(quiet|verbose|no-header|showlocals|exitfirst|full-trace)"
        r"|--disable-warnings|--(tb|color|capture|durations|maxfail)[= ]\w+|-p no:cacheprovider"
    ),
    "unittest": r"-[vqb]+|--(verbose|quiet|buffer|locals)",
    "mypy": r"--(pretty|no-color-output|no-error-summary|show-error-codes|show-column-numbers)",
    "ruff": r"-[qv]|--(quiet|verbose|no-cache)|--output-format[= ]\w+",
    "jest": _NODE_TEST_FLAGS,
    "vitest": _NODE_TEST_FLAGS,
    "package script": rf"-s|--|{_NODE_TEST_FLAGS}",
    "node": r"--test-reporter[= ](spec|tap|dot)",
    "eslint": r"--(no-)?color",
    "tsc": r"--pretty([= ](true|false))?",
    "go": r"-v|-count[= ]1",
    "cargo": r"-q|-v+|--(quiet|verbose|no-fail-fast|nocapture|show-output)|--color[= ]\w+",
    "make": r"-s|--(silent|no-print-directory)",
    "mvn": r"-[qB]|-ntp|--(quiet|batch-mode|no-transfer-progress)",
    "gradlew": r"-q|--quiet|--console[= ]\w+",
}
_OUTPUT_FLAGS["mvnw"] = _OUTPUT_FLAGS["mvn"]
_OUTPUT_FLAGS["gradle"] = _OUTPUT_FLAGS["gradlew"]
_OUTPUT_VARIABLES = re.compile(
    r"(NO|FORCE)_COLOR|PY_COLORS|COLUMNS|TERM|RUST_BACKTRACE|PYTHON(UNBUFFERED|DONTWRITEBYTECODE)"
)

# Commands that start a program in the project's own environment, with the flags that keep to it.
_LAUNCHERS = {
    ("uv", "run"): (
        r"-q|--(quiet|frozen|locked|no-sync|offline|dev|all-(extras|groups|packages))"
        r"|--(group|extra|package)[= ]\S+"
    ),
    ("poetry", "run"): "",
    ("pdm", "run"): "",
    ("pipenv", "run"): "",
    ("npx",): r"--no(-install)?|-y|--yes|--",
    ("bunx",): "--no-install",
    ("npm", "exec"): r"--no|--",
    ("pnpm", "exec"): "",
    ("yarn", "exec"): "",
}
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_HAS_SUBCOMMANDS = ("cargo", "dotnet", "go", "make", "package script", "python", "ruff", "uv")


class Invocation(NamedTuple):
    """A command, without its launcher and the flags that change only its output."""

    tool: str  # a program's name, or a Python module's
    arguments: list[str]
    variables: Mapping[str, str]  # that it sets
    program: str  # as spelled: the tool, or the interpreter that runs it
    launcher: str | None = None

    def has_same_job(self, other: "Invocation") -> bool:
        """Tell whether both start the same tool for the same purpose, if not on the same files."""
        if self.tool != other.tool:
            return False
        return self.tool not in _HAS_SUBCOMMANDS or self.arguments[:1] == other.arguments[:1]


def describe(words: Sequence[str]) -> Invocation | None:
    """Describe a command. Return None if its words start no program."""
    variables, rest = _strip_wrappers(list(words))
    launcher, rest = _strip_launcher(rest)
    if not rest:
        return None
    program, *arguments = rest
    tool = program_name(program)
    if is_python(tool):
        tool, arguments = _python_tool(arguments)
    elif tool in _PACKAGE_MANAGERS and (script := _script_arguments(tool, arguments)):
        tool = "package script"
        arguments = script
    arguments = _without_flags(arguments, _OUTPUT_FLAGS.get(tool, ""))
    if arguments[-1:] == ["--"] or (tool == "unittest" and arguments == ["discover"]):
        arguments.pop()
    return Invocation(tool, arguments, variables, program, launcher)


def changes_only_output(variable: str) -> bool:
    """Tell whether an environment variable has no say in a check's result."""
    return _OUTPUT_VARIABLES.fullmatch(variable) is not None


def _strip_wrappers(words: list[str]) -> tuple[dict[str, str], list[str]]:
    """Take off assignments, and the programs that pass on their command's exit code."""
    variables = {}
    while words:
        if is_assignment(words[0]):
            name, _, value = words[0].partition("=")
            variables[name] = value
        elif words[0] == "timeout" and len(words) > 1 and words[1][:1].isdigit():
            words = words[1:]
        elif words[0] not in ("env", "time", "exec"):
            break
        words = words[1:]
    return variables, words


def _strip_launcher(words: list[str]) -> tuple[str | None, list[str]]:
    """Take off a launcher, unless one of its flags asks for some other environment."""
    spelled = [*map(program_name, words[:1]), *words[1:]]
    for launcher, flags in _LAUNCHERS.items():
        if tuple(spelled[: len(launcher)]) == launcher:
            rest = words[len(launcher) :]
            while length := _flag_length(rest, flags):
                rest = rest[length:]
            if rest and not rest[0].startswith("-"):
                return launcher[0], rest
    return None, words


def _python_tool(arguments: list[str]) -> tuple[str, list[str]]:
    while arguments[:1] in (["-B"], ["-u"]):
        arguments = arguments[1:]
    if len(arguments) > 1 and arguments[0] == "-m":
        return arguments[1], arguments[2:]
    return "python", arguments


def _script_arguments(manager: str, arguments: list[str]) -> list[str] | None:
    """Return a package script's name and arguments, or None for the manager's own commands."""
    while arguments[:1] in (["-s"], ["--silent"]):
        arguments = arguments[1:]
    if arguments[:1] in (["run"], ["run-script"]):
        return arguments[1:]
    if manager == "bun":
        return None  # `bun test` is its own test runner
    if arguments[:1] in (["t"], ["test"]):
        return ["test", *arguments[1:]]
    return None if manager == "npm" else arguments


def _without_flags(arguments: list[str], flags: str) -> list[str]:
    kept = []
    position = 0
    while position < len(arguments):
        length = _flag_length(arguments[position : position + 2], flags)
        if not length:
            kept.append(arguments[position])
        position += length or 1
    return kept


def _flag_length(words: list[str], flags: str) -> int:
    """Return how many of the first words make up one of the flags: 0, 1 or 2."""
    for length in (1, 2):
        if flags and len(words) >= length and re.fullmatch(flags, " ".join(words[:length])):
            return length
    return 0
