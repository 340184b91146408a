"""A first policy, proposed from a project's own files. Nothing is run."""

import json
import os
import re
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from failure_lens.policy.parsing import MAX_CHECKS
from receipt_core.errors import ReceiptError
from receipt_core.text import decode_settings, one_line

_MAX_FILE_BYTES = 2_000_000
_NOT_PROJECTS = r"[._].*|docs?|examples?|samples?|tests?|fixtures|vendor|third_party|node_modules|build|dist|target"

_HEADER = """\
# The checks that failure-lens runs. Review each one: they run unsandboxed, with your rights.
# Then: failure-lens run --execute
schema_version = 1
"""
_NOTHING_FOUND = """
# No checks were recognised here. Add at least one, such as:
# [checks.tests]
# argv = ["{python}", "-m", "pytest"]   # no shell; {python} is the project's interpreter
"""
_FOOTER = """
# Other keys that a check can have:
# timeout_seconds = 600           # up to 86400
# inputs = ["**", "!docs/**"]     # the files whose change makes a result stale; default: all
# cwd = "backend"                 # where it starts; default: this folder
# pass_env = ["DATABASE_URL"]     # variables to hand on, beyond PATH, HOME and a few others
# env = { CI = "1" }              # variables to set
# report = "junit.xml"            # JUnit XML or SARIF that the check writes
"""


class _Check(NamedTuple):
    role: str  # tests, lint, types or format
    argv: list[str]
    source: str  # why it is proposed
    needs_ci: bool = False  # JavaScript runners stay in watch mode unless CI is set


class _Folder:
    """Reads a project's files. One that cannot be read counts as empty, and is noted."""

    def __init__(self, root: Path, name: str, notes: list[str]) -> None:
        self.root, self.path, self.name, self._notes = root, root / name, name, notes

    def note(self, file: str, problem: str) -> None:
        self._notes.append(f"{Path(self.name, file).as_posix()} {problem}.")

    def has(self, *files: str) -> str | None:
        return next((file for file in files if os.path.isfile(self.path / file)), None)

    def text(self, file: str) -> str:
        if not self.has(file):
            return ""
        try:
            with open(self.path / file, "rb") as stream:
                data = stream.read(_MAX_FILE_BYTES)
        except OSError:
            self.note(file, "could not be read")
            return ""
        try:
            return decode_settings(data, file)
        except ReceiptError:
            return data.decode(errors="replace")  # all that we look for is ASCII

    def table(self, file: str, parse: Callable[[str], object]) -> dict[str, Any]:
        try:
            return _table(parse(text)) if (text := self.text(file)) else {}
        except (ValueError, RecursionError) as error:
            self.note(file, f"was left out, as it does not parse: {error}")
            return {}


def propose(root: Path) -> str:
    """The text of a policy. A project in a subfolder counts if the root has none of its kind."""
    notes: list[str] = []
    top = _Folder(root, "", notes)
    names = sorted(os.listdir(root))
    below = [
        _Folder(root, name, notes)
        for name in names
        if name.isprintable() and not re.fullmatch(_NOT_PROJECTS, name)
    ]
    found: list[tuple[str, str, _Check]] = []
    for kind, detect in (("python", _python), ("js", _javascript), ("rust", _rust), ("go", _go)):
        at_top = [(kind, "", check) for check in detect(top)]
        found += at_top or [
            (kind, folder.name, check) for folder in below for check in detect(folder)
        ]
    # A Makefile usually wraps the commands above, so it only fills the gaps.
    found += [
        ("make", "", check)
        for check in _make(top)
        if all(check.role != other.role for *_, other in found)
    ]

    tables: dict[str, str] = {}
    for kind, cwd, check in found[:MAX_CHECKS]:
        prefix = re.sub(r"^[^a-z]+|[^a-z0-9_-]", "", cwd.lower())[:20]
        choices = (
            [prefix, check.role],
            [prefix, kind, check.role],
            [prefix, check.role, str(len(tables))],
        )
        name = next(
            name for parts in choices if (name := "-".join(filter(None, parts))) not in tables
        )
        tables[name] = _render(name, cwd, check)
    if len(found) > MAX_CHECKS:
        notes.append(
            f"{len(found) - MAX_CHECKS} more were found, but a policy holds at most {MAX_CHECKS} checks."
        )
    remarks = "".join(f"\n# {one_line(note)}\n" for note in dict.fromkeys(notes))
    return _HEADER + remarks + ("".join(tables.values()) or _NOTHING_FOUND) + _FOOTER


def _render(name: str, cwd: str, check: _Check) -> str:
    lines = [
        f"\n# From {one_line(check.source)[:110]}",
        f"[checks.{name}]",
        f"argv = {json.dumps(check.argv, ensure_ascii=False)}",  # JSON's printable strings are TOML's too
        *([f"cwd = {json.dumps(cwd, ensure_ascii=False)}"] if cwd else []),
        *(['env = { CI = "1" }  # keeps test runners out of watch mode'] if check.needs_ci else []),
        f"timeout_seconds = {600 if check.role == 'tests' else 300}",
    ]
    return "\n".join(lines) + "\n"


def _table(value: object, *keys: str) -> dict[str, Any]:
    """The table at a path of keys, or an empty one, whatever the file really holds there."""
    if not isinstance(value, dict):
        return {}
    return _table(value.get(keys[0]), *keys[1:]) if keys else value


def _python(folder: _Folder) -> Iterator[_Check]:
    if folder.name and not folder.has(
        "pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "manage.py"
    ):
        return
    project = folder.table("pyproject.toml", tomllib.loads)
    tools = _table(project, "tool")
    needs = [
        _table(project, "project").get(key) for key in ("dependencies", "optional-dependencies")
    ]
    needs += [project.get("dependency-groups"), *map(tools.get, ("poetry", "uv", "pdm", "hatch"))]
    requirements = {"pyproject.toml": str(needs)}
    requirements |= {
        file.name: folder.text(file.name) for file in sorted(folder.path.glob("*requirements*.txt"))
    }

    def required(tool: str) -> str | None:
        pattern = rf"""(?mi)(?:^|['"]){tool}(?:-[\w-]+)?(?![\w./-])"""
        return next((file for file, text in requirements.items() if re.search(pattern, text)), None)

    def configured(tool: str, *own_files: str) -> str | None:
        section = rf"(?m)^\[(?:tool:)?{tool}\]"
        shared = (
            file for file in ("setup.cfg", "tox.ini") if re.search(section, folder.text(file))
        )
        return "pyproject.toml" if tool in tools else folder.has(*own_files) or next(shared, None)

    def check(role: str, tool: str, arguments: list[str], *own_files: str) -> Iterator[_Check]:
        if source := configured(tool, *own_files) or required(tool):
            # These two are often installed outside the project's environment.
            command = (
                [tool]
                if tool in ("ruff", "pyright") and not required(tool)
                else ["{python}", "-m", tool]
            )
            yield _Check(role, command + arguments, source)

    pytest = [
        *check(
            "tests", "pytest", [], "pytest.ini", "pytest.toml", "conftest.py", "tests/conftest.py"
        )
    ]
    yield from pytest or _unconfigured_tests(folder)
    yield from check("lint", "ruff", ["check", "."], "ruff.toml", ".ruff.toml")
    yield from check("lint", "flake8", ["--extend-exclude", ".venv,venv"], ".flake8")
    if "format" in _table(tools, "ruff"):
        yield from check("format", "ruff", ["format", "--check", "."])
    yield from check("format", "black", ["--check", "."])
    mypy_settings = "".join(map(folder.text, ("mypy.ini", ".mypy.ini", "setup.cfg"))).partition(
        "[mypy]"
    )[2]
    has_targets = {"files", "packages", "modules"} & {*_table(tools, "mypy")} or re.search(
        r"(?m)^(?:files|packages|modules)\s*=", mypy_settings.partition("\n[")[0]
    )
    targets = [] if has_targets else ["src" if os.path.isdir(folder.path / "src") else "."]
    yield from check("types", "mypy", targets, "mypy.ini", ".mypy.ini")
    yield from check("types", "pyright", [], "pyrightconfig.json")


def _unconfigured_tests(folder: _Folder) -> Iterator[_Check]:
    """Go by the first test file. unittest is proposed only if it would find that file's tests."""
    if "django" in folder.text("manage.py").lower():
        yield _Check("tests", ["{python}", "manage.py", "test"], "manage.py")
        return
    patterns = (
        "tests/test*.py",
        "test/test*.py",
        "test_*.py",
        "tests/*/test_*.py",
        "tests/*_test.py",
        "*_test.py",
    )
    if path := next(
        (path for pattern in patterns for path in sorted(folder.path.glob(pattern))), None
    ):
        file = path.relative_to(folder.path)
        text = folder.text(str(file))
        is_unittest = "TestCase" in text and not re.search(r"(?m)pytest|^def test", text)
        if is_unittest and len(file.parts) <= 2 and file.name.startswith("test"):
            top = ["-t", "."] if folder.has(str(file.with_name("__init__.py"))) else []
            argv = ["unittest", "discover", "-s", str(file.parent), *top]
        else:
            argv = ["pytest"]
        yield _Check("tests", ["{python}", "-m", *argv], file.as_posix())


_SCRIPTS = {
    "tests": ("test", "test:ci", "test:run", "test:unit", "tests"),
    "lint": ("lint", "lint:check", "lint:ci", "eslint"),
    "types": (
        "typecheck",
        "type-check",
        "check-types",
        "check:types",
        "test:types",
        "types",
        "tsc",
    ),
    "format": ("format:check", "check:format", "prettier:check", "fmt:check"),
}
_LOCK_FILES = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_RUN_INSTALLED = {
    "npm": ["npx", "--no-install"],
    "pnpm": ["pnpm", "exec"],
    "yarn": ["yarn", "run"],
    "bun": ["bun", "run"],
}
_WATCHES = r"--watch(?:All)?(?![\w-]|=false)|\b(?:nodemon|vitest (?:watch|dev))\b|--ui\b|\b(?:tsc|mocha|vitest)\b.* -w\b"
_REWRITES = r"--(?:fix|write)(?![\w-])"
_CHECKS_NOTHING = (
    r"""(?:\s*+(?:echo\b(?:"[^"]*+"|'[^']*+'|[^&;|])*+|exit \d|true|:)\s*+(?:&&|;)?)*+\s*"""
)


def _javascript(folder: _Folder) -> Iterator[_Check]:
    package = folder.table("package.json", json.loads)
    scripts = {
        name: text for name, text in _table(package, "scripts").items() if isinstance(text, str)
    }
    manager = str(package.get("packageManager")).partition("@")[0]
    if manager not in _RUN_INSTALLED:
        locks = (
            name
            for file, name in _LOCK_FILES.items()
            if folder.has(file, str(folder.root.absolute() / file))
        )
        manager = next(locks, "npm")

    def is_unfit(name: str) -> bool:
        called = [
            scripts[name],
            *(scripts.get(word, "") for word in re.findall(r"[\w:-]+", scripts[name])),
        ]
        return any(re.search(f"{_WATCHES}|{_REWRITES}", text) for text in called)

    for role, candidates in _SCRIPTS.items():
        names = [
            name for name in candidates if not re.fullmatch(_CHECKS_NOTHING, scripts.get(name, ""))
        ]
        if name := next((name for name in names if not is_unfit(name)), None):
            argv = (
                [manager, "test"] if name == "test" and manager != "bun" else [manager, "run", name]
            )
        elif not names:
            continue
        elif once := _plain_command(scripts[name := names[0]]):
            argv = _RUN_INSTALLED[manager] + once
        else:
            folder.note(
                "package.json",
                f'has a "{name}" script that watches or rewrites files, so it is no check',
            )
            continue
        yield _Check(
            role,
            argv,
            f'the "{name}" script of package.json: {scripts[name]}',
            needs_ci=role == "tests",
        )

    has_typescript = "typescript" in _table(package, "devDependencies") | _table(
        package, "dependencies"
    )
    settings = folder.text("tsconfig.json")  # one that only refers to others would check no file
    if (
        has_typescript
        and settings
        and '"references"' not in settings
        and not scripts.keys() & _SCRIPTS["types"]
    ):
        yield _Check("types", [*_RUN_INSTALLED[manager], "tsc", "--noEmit"], "tsconfig.json")


def _plain_command(script: str) -> list[str] | None:
    """A script's one command without its watching and rewriting, if it needs no shell."""
    if not re.fullmatch(r"(?:jest|vitest|mocha|eslint|tsc)(?: [\w ./,=:-]*)?", script):
        return None
    dropped = {"--watch", "--watchAll", "--watch=true", "--watchAll=true", "-w", "--ui", "--fix"}
    program, *arguments = (word for word in script.split() if word not in dropped)
    if program == "vitest":
        arguments = ["run", *(word for word in arguments if word not in ("watch", "dev", "run"))]
    return [program, *arguments]


def _rust(folder: _Folder) -> Iterator[_Check]:
    if manifest := folder.table("Cargo.toml", tomllib.loads):
        scope = ["--workspace"] if "workspace" in manifest else []
        yield _Check("tests", ["cargo", "test", *scope], "Cargo.toml")
        has_lints = "clippy" in _table(manifest, "lints") | _table(manifest, "workspace", "lints")
        if source := "Cargo.toml" if has_lints else folder.has("clippy.toml", ".clippy.toml"):
            yield _Check(
                "lint", ["cargo", "clippy", *scope, "--all-targets", "--", "-D", "warnings"], source
            )


def _go(folder: _Folder) -> Iterator[_Check]:
    if folder.has("go.mod"):
        yield _Check("tests", ["go", "test", "./..."], "go.mod")
        yield _Check("lint", ["go", "vet", "./..."], "go.mod")


def _make(folder: _Folder) -> Iterator[_Check]:
    if file := folder.has("GNUmakefile", "Makefile", "makefile"):
        # A rule with neither prerequisites nor a recipe always succeeds.
        rules = re.findall(
            r"(?m)^([\w -]++)::?+(?!=)(?: *+[^\s#]|.*+\n(?:#.*+\n|\n)*+\t)", folder.text(file)
        )
        targets = " ".join(rules).split()
        for role, names in {
            "tests": ("test", "tests", "check"),
            "lint": ("lint",),
            "types": ("typecheck",),
        }.items():
            if name := next((name for name in names if name in targets), None):
                yield _Check(role, ["make", name], f'the "{name}" target of {file}')
