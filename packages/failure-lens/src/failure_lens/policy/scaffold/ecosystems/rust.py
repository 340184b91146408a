"""Rust."""

from collections.abc import Iterator

from failure_lens.policy.scaffold.candidates import Candidate
from failure_lens.policy.scaffold.habits import Habits
from failure_lens.policy.scaffold.project import Folder, Table, is_on_path, strings, table
from failure_lens.policy.scaffold.tools import ToolUse, use
from failure_lens.policy.scaffold.workspace import Package, Workspace, member_folders

MANIFESTS = ("Cargo.toml",)

_DEPENDENCY_TABLES = ("dependencies", "dev-dependencies", "build-dependencies")


def find_checks(folder: Folder, habits: Habits) -> Iterator[Candidate]:
    """Test each crate of a workspace by itself, and lint them all together."""
    manifest = folder.toml("Cargo.toml")
    if not manifest:
        return
    yield from _tests(folder, manifest, habits)

    is_workspace = "workspace" in manifest
    lints = table(manifest, "lints") | table(manifest, "workspace", "lints")
    settings = "Cargo.toml" if "clippy" in lints else folder.first("clippy.toml", ".clippy.toml")
    scope = ["--workspace"] if is_workspace else []
    clippy = use("cargo clippy", *scope, "--all-targets", "--", "-D", "warnings")
    yield from _if_installed(folder, habits, clippy, settings)
    # A rustfmt.toml is no sign that formatting is enforced, and often needs the nightly toolchain.
    yield from _if_installed(folder, habits, use("cargo fmt", "--all", "--check"), None)


def _tests(folder: Folder, manifest: Table, habits: Habits) -> Iterator[Candidate]:
    source = folder.from_root("Cargo.toml")
    features = _features(folder, habits)
    members = _members(folder, manifest)
    # Any member may use a crate at the top, and that one any member, so they are tested together.
    if not members or "package" in manifest:
        scope = ["--workspace"] if "workspace" in manifest else []
        yield Candidate.of_tool(folder, use("cargo test", *scope, *features), source)
        return

    packages = [_package(member, manifest) for member in members]
    workspace = Workspace(folder, packages)
    for package in packages:
        for name in package.names:
            tests = use("cargo test", "--package", name, *features)
            candidate = Candidate.of_tool(folder, tests, package.folder.from_root("Cargo.toml"))
            yield workspace.narrow(candidate, package.folder)


def _members(folder: Folder, manifest: Table) -> list[Folder]:
    workspace = table(manifest, "workspace")
    globs = strings(workspace.get("members"))
    globs += [f"!{path}" for path in strings(workspace.get("exclude"))]
    return member_folders(folder, globs, "Cargo.toml")


def _package(folder: Folder, top_manifest: Table) -> Package:
    manifest = folder.toml("Cargo.toml")
    inherited = table(top_manifest, "workspace", "dependencies")
    dependencies = []
    for holder in (manifest, *table(manifest, "target").values()):
        for kind in _DEPENDENCY_TABLES:
            for name, details in table(holder, kind).items():
                renamed = (table(inherited, name) | table(details)).get("package")
                dependencies += [name, *strings(renamed)]
    return Package(folder, strings(table(manifest, "package").get("name")), dependencies)


def _features(folder: Folder, habits: Habits) -> list[str]:
    """Turn on all features if the project's own test runs always do."""
    runs = habits.of_tool(folder, "cargo test")
    if runs and all("--all-features" in habit.words for habit in runs):
        return ["--all-features"]
    return []


def _if_installed(
    folder: Folder, habits: Habits, default: ToolUse, settings: str | None
) -> Iterator[Candidate]:
    source = habits.source(folder, default.tool.name) or settings
    program = default.tool.name.replace(" ", "-")
    if source and is_on_path(program):
        yield Candidate.of_tool(folder, habits.learn(folder, default), source)
    elif source:
        folder.note_missing(program, source)
