"""One module for each ecosystem. Each has `MANIFESTS`, and `find_checks` for a folder with one."""

import posixpath
from collections.abc import Iterator
from typing import Protocol

from failure_lens.policy.scaffold.candidates import Candidate
from failure_lens.policy.scaffold.ecosystems import (
    cmake,
    dotnet,
    go,
    gradle,
    javascript,
    make,
    maven,
    php,
    python,
    ruby,
    rust,
)
from failure_lens.policy.scaffold.habits import Habits
from failure_lens.policy.scaffold.project import Folder, Project, is_side_folder, is_within

_DEEPEST_PROJECT = 2  # folders below the root


class Ecosystem(Protocol):
    """What each module here offers."""

    @property
    def MANIFESTS(self) -> tuple[str, ...]:
        """The names, or globs, of the files that mark a folder as a project."""

    def find_checks(self, folder: Folder, habits: Habits) -> Iterator[Candidate]:
        """Find the checks of the project in a folder."""


_ECOSYSTEMS: tuple[Ecosystem, ...] = (
    python,
    javascript,
    rust,
    go,
    maven,
    gradle,
    dotnet,
    ruby,
    php,
    cmake,
)


def find_checks(project: Project, habits: Habits) -> list[Candidate]:
    """Find the checks of every ecosystem, and then fill the gaps from the Makefile."""
    candidates = []
    for ecosystem in _ECOSYSTEMS:
        tested: list[str] = []
        for folder in _project_folders(project, ecosystem):
            # A project whose tests are found speaks for those in its subfolders.
            if is_within(folder.name, tested):
                continue
            found = list(ecosystem.find_checks(folder, habits))
            candidates += found
            if any(candidate.role == "tests" for candidate in found):
                tested.append(folder.name)
    return [*candidates, *make.fill_gaps(project.top, candidates)]


def _project_folders(project: Project, ecosystem: Ecosystem) -> list[Folder]:
    """List the folders near the root that hold a manifest, the outer ones first."""
    globs = []
    for depth in range(_DEEPEST_PROJECT + 1):
        globs += [f"/{'*/' * depth}{manifest}" for manifest in ecosystem.MANIFESTS]
    names = {posixpath.dirname(path) or "." for path in project.top.matching(*globs)}
    names = {
        name for name in names if not is_side_folder(name) and name.count("/") < _DEEPEST_PROJECT
    }
    if ecosystem is python:
        names.add(".")  # a few scripts and their tests need no manifest
    return [project.top.child(name) for name in sorted(names, key=lambda name: (name != ".", name))]
