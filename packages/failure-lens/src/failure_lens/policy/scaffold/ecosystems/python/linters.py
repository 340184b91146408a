"""The linters, type checkers and formatters that a Python project uses."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from failure_lens.policy.scaffold.candidates import Candidate
from failure_lens.policy.scaffold.ecosystems.python.manifest import Manifest
from failure_lens.policy.scaffold.habits import Habits
from failure_lens.policy.scaffold.project import table
from failure_lens.policy.scaffold.tools import ToolUse, use

_RUFF_FILES = ("ruff.toml", ".ruff.toml")
_MYPY_FILES = ("mypy.ini", ".mypy.ini")
_MYPY_TARGETS = ("files", "packages", "modules")


class _Linter(NamedTuple):
    default: ToolUse
    sign: str | None  # the file that shows it to be in use, though no command is seen to run it


def find(manifest: Manifest, habits: Habits) -> Iterator[Candidate]:
    """Propose each tool that the project runs or configures, by its bare name."""
    folder = manifest.folder
    for default, sign in _linters(manifest, habits):
        source = habits.source(folder, default.tool.name) or sign
        if not source:
            continue
        learned = habits.learn(folder, default)
        if default.tool.name == "ruff check":
            learned = _without_fixes(manifest, learned)
        yield Candidate.of_tool(folder, learned, source)


def _linters(manifest: Manifest, habits: Habits) -> list[_Linter]:
    def settings_or_requirement(program: str, *own_files: str) -> str | None:
        return manifest.settings_of(program, *own_files) or manifest.declaration_of(program)

    # Settings may be left over, or meant for an editor. So a project that is seen to run one
    # formatter or type checker gets no second one from them.
    def unless_one_runs(names: tuple[str, ...], sign: str | None) -> str | None:
        return None if any(habits.source(manifest.folder, name) for name in names) else sign

    formatters = ("ruff format", "black")
    checkers = ("mypy", "pyright", "basedpyright", "ty check")
    ruff = settings_or_requirement("ruff", *_RUFF_FILES)
    ruff_format = ruff if "format" in _ruff_settings(manifest) else None
    black = None if ruff_format else settings_or_requirement("black")
    mypy = settings_or_requirement("mypy", *_MYPY_FILES)
    pyright = manifest.settings_of("pyright", "pyrightconfig.json")
    flake8 = settings_or_requirement("flake8", ".flake8")
    return [
        _Linter(use("ruff check", "."), ruff),
        _Linter(use("flake8", "--extend-exclude", ".venv,venv"), flake8),
        _Linter(use("mypy", *_mypy_targets(manifest)), unless_one_runs(checkers, mypy)),
        _Linter(use("pyright"), unless_one_runs(checkers, pyright)),
        _Linter(use("basedpyright"), None),
        _Linter(use("ty check"), None),
        _Linter(use("ruff format", "."), unless_one_runs(formatters, ruff_format)),
        _Linter(use("black", "."), unless_one_runs(formatters, black)),
        _Linter(use("isort", "."), None),
    ]


def _ruff_settings(manifest: Manifest) -> dict[str, object]:
    file = manifest.folder.first(*_RUFF_FILES)
    return manifest.folder.toml(file) if file else table(manifest.tools, "ruff")


def _without_fixes(manifest: Manifest, ruff: ToolUse) -> ToolUse:
    """Overrule `fix = true`, which may be in these settings or in any that they extend."""
    options = ["--no-fix"]
    if _ruff_settings(manifest).get("fix-only"):
        options.append("--no-fix-only")
    return ToolUse(ruff.tool, (*options, *(word for word in ruff.arguments if word not in options)))


def _mypy_targets(manifest: Manifest) -> list[str]:
    """Return what to hand to mypy, which is nothing if its settings name the files."""
    folder = manifest.folder
    keys = set(table(manifest.tools, "mypy"))
    for file in (*_MYPY_FILES, "setup.cfg"):
        section = folder.text(file).partition("[mypy]")[2].partition("\n[")[0]
        keys.update(re.findall(r"(?m)^(\w+)\s*=", section))
    if not keys.isdisjoint(_MYPY_TARGETS):
        return []
    for name in ("src", manifest.name.replace("-", "_")):
        if name and folder.exists(name):
            return [name]
    return ["."]
