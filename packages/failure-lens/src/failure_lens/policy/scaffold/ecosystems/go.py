"""Go."""

import re
from collections.abc import Iterator
from dataclasses import replace

from failure_lens.policy.scaffold.candidates import Candidate
from failure_lens.policy.scaffold.habits import Habits
from failure_lens.policy.scaffold.project import Folder, is_on_path, is_side_folder
from failure_lens.policy.scaffold.tools import use
from failure_lens.policy.scaffold.workspace import Package, Workspace

MANIFESTS = ("go.mod", "go.work")

_MODULE_LINE = re.compile(r"^module\s+\"?([^\s\"]+)", re.MULTILINE)
_TAGS = re.compile(r"--?tags[ =]([\w,]+)")
_LINT_SETTINGS = (".golangci.yml", ".golangci.yaml", ".golangci.toml", ".golangci.json")


def find_checks(folder: Folder, habits: Habits) -> Iterator[Candidate]:
    """Check each module by itself, as `./...` stops at the edge of a module."""
    inner = [module for module in folder.holding("go.mod") if not is_side_folder(module.name)]
    if folder.first("go.mod"):
        # Any inner module may use the outer one, so here no file can be left out.
        for module in (folder, *inner):
            yield from _module_checks(module, folder, habits)
        return
    workspace = Workspace(folder, [_package(module) for module in inner])
    for module in inner:
        for candidate in _module_checks(module, folder, habits):
            yield workspace.narrow(candidate, module)


def _package(module: Folder) -> Package:
    text = module.text("go.mod")
    return Package(module, names=_MODULE_LINE.findall(text), dependencies=text.split())


def _module_checks(module: Folder, top: Folder, habits: Habits) -> Iterator[Candidate]:
    if not module.matching("*.go") and module is not top:
        return  # it only pins the versions of tools
    manifest = module.from_root("go.mod")
    yield from _tests(module, habits, manifest)

    vet_source = habits.source(top, "go vet") or habits.source(module, "go vet")
    if vet_source or not habits.has_ci:
        yield Candidate.of_tool(module, use("go vet", "./..."), vet_source or manifest)

    linters = {
        use("golangci-lint run"): module.first(*_LINT_SETTINGS) or top.first(*_LINT_SETTINGS),
        use("staticcheck", "./..."): top.first("staticcheck.conf"),
    }
    for linter, settings in linters.items():
        source = habits.source(top, linter.tool.name) or settings
        if source and is_on_path(linter.words[0]):
            yield Candidate.of_tool(module, linter, source)
        elif source:
            module.note_missing(linter.words[0], source)


def _tests(module: Folder, habits: Habits, manifest: str) -> Iterator[Candidate]:
    """Propose the plain tests, and those that the project runs with a build tag."""
    yield Candidate.of_tool(module, use("go test", "./..."), manifest)
    for habit in habits.of_tool(module, "go test"):
        tags = _TAGS.search(" ".join(habit.words))
        if tags:
            tagged = Candidate.of_tool(
                module, use("go test", f"-tags={tags[1]}", "./..."), habit.source
            )
            yield replace(tagged, label=tags[1], ci_only=habit.needs_services)
