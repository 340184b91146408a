"""What can be told of a shell command from the names of its programs alone."""

from collections.abc import Sequence

from umbrella.hooks.shell.syntax import Step, parse

NEVER_A_CHECK = frozenset({"", "cd", "echo", "ls", "pwd"})

# Their output may quote failed tests, but they did not run them.
_SHOWS_TEXT = NEVER_A_CHECK.union(
    ("cat", "head", "less", "nl", "printf", "tail", "tee"),
    ("awk", "diff", "find", "grep", "rg", "sed", "sort", "wc"),
    ("gh", "git", "umbrella"),
)

# These may run a check under another name than the policy gives it.
_LAUNCHERS_AND_RUNNERS = frozenset().union(
    ("env", "exec", "time", "timeout"),
    ("hatch", "pdm", "pipenv", "poetry", "pytest", "uv"),
    ("bun", "bunx", "jest", "node", "npm", "npx", "pnpm", "vitest", "yarn"),
    ("cargo", "go"),
)
_SHELLS = ("sh", "bash", "zsh", "dash", "eval")
_ONLY_FOR_PEOPLE = ("accept", "pause")


def program_name(word: str) -> str:
    """Return a program's name without its folder, or its ending on Windows."""
    name = word.replace("\\", "/").rpartition("/")[2]
    return name.removesuffix(".exe").removesuffix(".cmd")


def is_assignment(word: str) -> bool:
    """Tell whether a word sets a variable."""
    name, equals, _ = word.partition("=")
    return bool(equals) and name.isidentifier()


def name_of(step: Step) -> str:
    """Return the name of the program that a step starts, or "" if it starts none."""
    return next((program_name(word) for word in step.words if not is_assignment(word)), "")


def is_python(name: str) -> bool:
    """Tell whether a name is that of a Python interpreter, with or without a version."""
    return name.rstrip("0123456789.") in ("python", "py")


def is_launcher_or_runner(name: str) -> bool:
    """Tell whether a program runs tests, or starts other programs."""
    return name in _LAUNCHERS_AND_RUNNERS or is_python(name)


def may_show_failed_tests(steps: Sequence[Step], output: str) -> bool:
    """Tell whether it is worth parsing a command's output for tests that failed just now."""
    if all(name_of(step) in _SHOWS_TEXT for step in steps):
        return False
    output = output.lower()
    return "fail" in output or "error" in output or "not ok" in output


def mentions_umbrella(steps: Sequence[Step]) -> bool:
    """Tell whether a command may run `umbrella`."""
    return bool(umbrella_calls(steps))


def overruling_command(steps: Sequence[Step]) -> str | None:
    """Name the step that does what only a person may do, if there is one."""
    for arguments in umbrella_calls(steps):
        if not arguments or "--help" in arguments or "-h" in arguments:
            continue
        if arguments[0] in _ONLY_FOR_PEOPLE:
            return f"umbrella {arguments[0]}"
        if arguments[0] == "init" and {"--plugin", "--allow-execution"} <= set(arguments):
            return "umbrella init --plugin --allow-execution"
    return None


def umbrella_calls(steps: Sequence[Step]) -> list[list[str]]:
    """Return the subcommand and the arguments of each call of `umbrella`, behind any launcher."""
    calls = []
    for step in steps:
        program = name_of(step)
        names = [program_name(word) for word in step.words]
        if program != "umbrella" and program in _SHOWS_TEXT:
            continue  # the word is text to print or to search for
        if "umbrella" in names:
            calls.append(_without_project(step.words[names.index("umbrella") + 1 :]))
        elif program in _SHELLS:
            scripts = [word for word in step.words[1:] if "umbrella " in word]
            calls += [call for script in scripts for call in umbrella_calls(parse(script))]
    return calls


def _without_project(arguments: list[str]) -> list[str]:
    if arguments[:1] == ["--project"]:
        return arguments[2:]
    if arguments and arguments[0].startswith("--project="):
        return arguments[1:]
    return arguments
