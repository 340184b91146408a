"""The checking tools that we know, and how to run each so that it ends and rewrites nothing."""

import posixpath
from collections.abc import Sequence
from typing import Literal, NamedTuple

Role = Literal["tests", "lint", "types", "format"]
ROLES: tuple[Role, ...] = ("tests", "lint", "types", "format")


class Tool(NamedTuple):
    """A program, with its subcommand if it has several jobs."""

    name: str
    role: Role
    unfit: tuple[str, ...] = ()  # arguments that make it rewrite files or wait for changes
    # Without one of these it rewrites files, or passes whatever it finds. We add the first.
    check_flags: tuple[str, ...] = ()
    reads_all_text: bool = False  # documents and settings too
    needs_browser: bool = False
    includes: tuple[str, ...] = ()  # tools whose work it does as well


_ALWAYS_UNFIT = ("--fix", "--write", "--watch", "--watchAll", "--watch=true", "--watchAll=true")
_BIOME_FIXES = ("--unsafe", "--apply", "--apply-unsafe")
_BIOME_JOBS = ("biome lint", "biome format")
_RUFF_FIXES = ("--fix-only", "--unsafe-fixes", "--show-fixes", "--exit-non-zero-on-fix")

_TOOLS = (
    # Python
    Tool("pytest", "tests"),
    Tool("unittest", "tests"),
    Tool("ruff check", "lint", unfit=_RUFF_FIXES),
    Tool("flake8", "lint"),
    Tool("pylint", "lint"),
    Tool("mypy", "types"),
    Tool("pyright", "types"),
    Tool("basedpyright", "types"),
    Tool("ty check", "types"),
    Tool("ruff format", "format", check_flags=("--check", "--diff"), reads_all_text=True),
    Tool("black", "format", check_flags=("--check",)),
    Tool("isort", "format", check_flags=("--check-only", "--check", "-c")),
    # JavaScript
    Tool("jest", "tests", unfit=("-u", "--updateSnapshot")),
    Tool("vitest", "tests", unfit=("watch", "dev", "-w", "--ui", "-u", "--update")),
    Tool("mocha", "tests", unfit=("-w",)),
    Tool("ava", "tests", unfit=("-w", "-u", "--update-snapshots")),
    Tool("node --test", "tests"),
    Tool("bun test", "tests"),
    Tool("tap", "tests"),
    Tool("tape", "tests"),
    Tool("uvu", "tests"),
    Tool("jasmine", "tests"),
    Tool("playwright test", "tests", unfit=("--ui", "--update-snapshots"), needs_browser=True),
    Tool("cypress run", "tests", needs_browser=True),
    Tool("karma", "tests", needs_browser=True),
    Tool("wdio", "tests", needs_browser=True),
    Tool("web-test-runner", "tests", needs_browser=True),
    Tool("eslint", "lint"),
    Tool("oxlint", "lint"),
    Tool("xo", "lint", reads_all_text=True),
    Tool("standard", "lint"),
    Tool("stylelint", "lint"),
    Tool("next lint", "lint"),
    Tool("knip", "lint"),
    Tool("biome lint", "lint", unfit=_BIOME_FIXES),
    Tool("biome check", "lint", unfit=_BIOME_FIXES, reads_all_text=True, includes=_BIOME_JOBS),
    Tool("biome ci", "lint", reads_all_text=True, includes=("biome check", *_BIOME_JOBS)),
    Tool("markdownlint", "lint", reads_all_text=True),
    Tool("markdownlint-cli2", "lint", reads_all_text=True),
    Tool("cspell", "lint", reads_all_text=True),
    Tool("tsc", "types", unfit=("-w",)),
    Tool("vue-tsc", "types", unfit=("-w",)),
    Tool("svelte-check", "types"),
    Tool("tsd", "types"),
    Tool("biome format", "format", reads_all_text=True),
    Tool("oxfmt", "format", check_flags=("--check",), reads_all_text=True),
    Tool(
        "prettier",
        "format",
        unfit=("-w",),
        check_flags=("--check", "-c", "-l", "--list-different"),
        reads_all_text=True,
    ),
    # Others
    Tool("go test", "tests"),
    Tool("go vet", "lint"),
    Tool("staticcheck", "lint"),
    Tool("golangci-lint run", "lint"),
    Tool("cargo test", "tests"),
    Tool("cargo clippy", "lint", unfit=("--allow-dirty", "--allow-staged")),
    Tool("cargo fmt", "format", check_flags=("--check",)),
    Tool("dotnet test", "tests"),
    Tool("dotnet format", "format", check_flags=("--verify-no-changes",)),
    Tool("ctest", "tests"),
    Tool("rspec", "tests"),
    Tool("rake", "tests"),
    Tool("rails test", "tests"),
    Tool("rubocop", "lint", unfit=("-a", "-A", "--autocorrect", "--autocorrect-all")),
    Tool("standardrb", "lint"),
    Tool("phpunit", "tests"),
    Tool("pest", "tests"),
    Tool("phpstan", "types"),
    Tool("psalm", "types"),
    Tool("phpcs", "lint"),
    Tool("pint", "format", check_flags=("--test",)),
    Tool("php-cs-fixer fix", "format", check_flags=("--dry-run",)),
)
TOOLS = {tool.name: tool for tool in _TOOLS}

# Programs that run another program, which follows among their arguments.
_WRAPPERS = frozenset(
    """
    uv uvx poetry pdm hatch pipenv pipx python python3 coverage npx pnpx bunx npm pnpm yarn bun c8
    nyc dotenv bundle php xvfb-run timeout
    """.split()  # noqa: SIM905
)
_INSTALLING = frozenset({"install", "i", "add", "sync", "remove", "pip", "update", "upgrade"})
_OPTIONS_WITH_A_PACKAGE = frozenset(
    {"--with", "--from", "--group", "--only-group", "--extra", "--package", "-p", "-e", "--source"}
)


class ToolUse(NamedTuple):
    """A tool with the arguments that follow its name."""

    tool: Tool
    arguments: tuple[str, ...] = ()

    @property
    def words(self) -> tuple[str, ...]:
        """The whole command."""
        return (*self.tool.name.split(), *self.arguments)

    @property
    def is_fit(self) -> bool:
        """Whether it ends by itself, rewrites nothing, and fails on a fault."""
        return self == self.read_only()

    @property
    def is_for_whole_tree(self) -> bool:
        """Whether it is surely given its whole folder, and not just some paths in it."""
        paths = [word for word in self.arguments if not word.startswith("-")]
        return not paths or "." in paths or "./" in paths

    def read_only(self) -> "ToolUse":
        """Return the form that is fit to be a check."""
        unfit = (*_ALWAYS_UNFIT, *self.tool.unfit)
        arguments = tuple(word for word in self.arguments if word not in unfit)
        if self.tool.check_flags and not set(arguments) & set(self.tool.check_flags):
            arguments = (self.tool.check_flags[0], *arguments)
        return ToolUse(self.tool, arguments)


def use(name: str, *arguments: str) -> ToolUse:
    """Return a use of the known tool that has this name."""
    return ToolUse(TOOLS[name], arguments)


def recognise(words: Sequence[str]) -> ToolUse | None:
    """Find the tool that a command runs, past any `uv run`, `python -m`, `npx` or the like."""
    for position, word in enumerate(words):
        if position and words[position - 1] in _OPTIONS_WITH_A_PACKAGE:
            continue
        if word in _INSTALLING:
            return None
        found = _tool_at(words[position:])
        if found or (position == 0 and posixpath.basename(word) not in _WRAPPERS):
            return found
    return None


def is_unfit(words: Sequence[str]) -> bool:
    """Tell whether a command, of whatever tool, seems to rewrite files or never to end."""
    known = recognise(words)
    if known:
        return not known.is_fit
    return any(word in (*_ALWAYS_UNFIT, "nodemon") for word in words)


def _tool_at(words: Sequence[str]) -> ToolUse | None:
    program = posixpath.basename(words[0])
    arguments = tuple(words[1:])
    if program == "node" and "--test" in arguments:  # other options may come first
        return use("node --test", *(word for word in arguments if word != "--test"))
    if arguments and f"{program} {arguments[0]}" in TOOLS:
        return use(f"{program} {arguments[0]}", *arguments[1:])
    if program in TOOLS:
        return use(program, *arguments)
    return None
