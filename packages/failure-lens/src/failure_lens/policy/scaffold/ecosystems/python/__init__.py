"""Python, with uv, Poetry, PDM, Hatch or a plain virtual environment."""

import posixpath
from collections.abc import Iterator
from dataclasses import replace

from failure_lens.policy.scaffold.candidates import Candidate
from failure_lens.policy.scaffold.ecosystems.python import launchers, linters, suites
from failure_lens.policy.scaffold.ecosystems.python.manifest import Manifest
from failure_lens.policy.scaffold.habits import Habits
from failure_lens.policy.scaffold.project import Folder, strings, table
from failure_lens.policy.scaffold.workspace import Package, Workspace, member_folders

MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "manage.py")


def find_checks(folder: Folder, habits: Habits) -> Iterator[Candidate]:
    """Propose the project's tests and linters, all through the launcher that it uses."""
    manifest = Manifest(folder)
    members = _workspace_members(manifest)
    wanted = [*suites.find(manifest, members, habits), *linters.find(manifest, habits)]
    if not wanted:
        return
    launcher = launchers.choose(manifest, members, habits, [each.argv[0] for each in wanted])
    workspace = Workspace(
        folder, [_package(member) for member in members], manifest.development_needs()
    )

    for bare in wanted:
        program, *arguments = bare.argv
        start = launcher.start(program)
        if start is None:
            folder.note_missing(program, bare.source)
            continue
        candidate = replace(bare, argv=(*start, *arguments))
        if candidate.package != folder.name:
            candidate = workspace.narrow(candidate, folder.project.top.child(candidate.package))
        yield candidate
    launcher.advise_setup()


def _workspace_members(manifest: Manifest) -> list[Manifest]:
    workspace = table(manifest.tools, "uv", "workspace")
    globs = strings(workspace.get("members"))
    globs += [f"!{glob}" for glob in strings(workspace.get("exclude"))]
    return [Manifest(folder) for folder in member_folders(manifest.folder, globs, "pyproject.toml")]


def _package(member: Manifest) -> Package:
    initialisers = member.folder.matching("/*/__init__.py", "/src/*/__init__.py")
    modules = {posixpath.basename(posixpath.dirname(path)) for path in initialisers}
    names = {member.name, member.name.replace("-", "_"), *modules} - {"tests", "test"}
    return Package(member.folder, names, member.all_needs())
