"""The packages of a workspace, and which of them each one's checks depend on."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from failure_lens.policy.scaffold.candidates import Candidate
from failure_lens.policy.scaffold.project import Folder, is_within
from receipt_core.globs import GlobError, GlobSet

_PLAIN_PATH = re.compile(r"[\w@./ +-]+")  # that needs no escaping in a glob
_QUOTED_PATH = re.compile(r"""["'`]([\w@~#$.{}*/-]{1,300})["'`]""")
_RELATIVE_PATH = re.compile(r"(?<![\w./])\.\.?/[\w@./-]{1,300}")
_STEP_UP = re.compile(r"""["'`/]\.\./?["'`]|\.parents?\b|dirname\(""")
_PYTHON_IMPORT = re.compile(r"^[ \t]*(?:from|import)[ \t]+(\w+)", re.MULTILINE)
# A test runner may load these for any package, though the package never names them.
_TEST_SETUP = re.compile(r"(?:^|/)(?:conftest\.py|[^/]*[Ss]etup[^/]*\.[cm]?[jt]s)$")


class Package(NamedTuple):
    """A member of a workspace."""

    folder: Folder
    names: Collection[str]  # by which others depend on it or import it
    dependencies: Collection[str]  # as its manifest names them, within the workspace or not


def member_folders(top: Folder, globs: Iterable[str], manifest: str) -> list[Folder]:
    """List the folders that the globs of a workspace select, and that hold a manifest."""
    if not top.project.splits_workspaces:
        return []
    manifests = []
    for glob in globs:
        sign = "!" if glob.startswith("!") else ""
        manifests.append(f"{sign}/{posixpath.normpath(glob.removeprefix('!'))}/{manifest}")
    try:
        selected = GlobSet(manifests)
    except GlobError:
        return []
    members = []
    for folder in top.holding(manifest):
        path = posixpath.relpath(folder.from_root(manifest), top.name)
        if selected.matches(path) and "node_modules/" not in path:
            members.append(folder)
    return members


class Workspace:
    """Narrows each package's checks to its own files, its dependencies' and those of no package.

    A dependency that is left out would let a check stay fresh while its code changes. So a package
    also depends on each one that its code seems to name, whatever its manifest says.
    """

    def __init__(
        self, top: Folder, packages: Sequence[Package], shared: Iterable[str] = ()
    ) -> None:
        """`shared` names what all packages depend on, as the workspace's own manifest does."""
        self._root = top.project.top
        self._packages = {package.folder.name: package for package in packages}
        self._by_name: dict[str, set[str]] = defaultdict(set)
        self._by_folder_name: dict[str, set[str]] = defaultdict(set)
        for folder, package in self._packages.items():
            self._by_folder_name[posixpath.basename(folder)].add(folder)
            for name in package.names:
                self._by_name[name].add(folder)
        self._shared = self._folders_named(shared)
        self._needs: dict[str, set[str]] = {}

    def narrow(self, candidate: Candidate, folder: Folder) -> Candidate:
        """Return a candidate as a check of the package in this folder."""
        return replace(candidate, package=folder.name, scope=self._scope(folder.name))

    def _scope(self, package: str) -> tuple[str, ...]:
        if not all(map(_PLAIN_PATH.fullmatch, self._packages)):
            return ()
        needed = self._needed_by(package) & self._packages.keys()
        excluded = set()
        for other in self._packages:
            if not is_within(other, needed):
                parent = posixpath.dirname(other)
                excluded.add(parent if parent in self._folders_of_packages else other)
        globs = [f"!/{name}/**" for name in sorted(excluded)]
        globs += [f"/{name}/**" for name in sorted(needed) if is_within(name, excluded)]
        return tuple(globs)

    @cached_property
    def _folders_of_packages(self) -> set[str]:
        """The folders that hold packages and nothing else, so that one glob leaves them all out."""
        folders = set()
        for parent in {posixpath.dirname(name) for name in self._packages} - {""}:
            paths = self._root.child(parent).files()
            if {f"{parent}/{path.partition('/')[0]}" for path in paths} <= self._packages.keys():
                folders.add(parent)
        return folders

    @cached_property
    def _loose_files(self) -> list[str]:
        """The code that belongs to no package.

        Settings are left out: a tsconfig.json lists all packages, and imports none of them.
        """
        return [file for file in self._root.code_files() if not self._package_at(file)]

    def _needed_by(self, package: str) -> set[str]:
        """Find the packages and loose files that a package leads to, directly or not."""
        needed: set[str] = set()
        pending = {package, *self._shared, *filter(_TEST_SETUP.search, self._loose_files)}
        while pending:
            current = pending.pop()
            needed.add(current)
            if current not in self._needs:
                self._needs[current] = self._direct_needs(current)
            pending |= self._needs[current] - needed
        return needed

    def _direct_needs(self, path: str) -> set[str]:
        package = self._packages.get(path)
        if not package:
            return self._named_in(path, ".")
        needs = self._folders_named(package.dependencies)
        for file in package.folder.source_files():
            needs |= self._named_in(package.folder.from_root(file), path)
        return needs

    def _named_in(self, file: str, package: str) -> set[str]:
        """Find the packages and loose files that a file's imports and paths may mean."""
        text = self._root.text(file)
        named = set()
        if file.endswith(".py"):
            named |= self._folders_named(_PYTHON_IMPORT.findall(text))
        for path in set(_RELATIVE_PATH.findall(text)):
            # It may be relative to the file, or to the package in which a check starts.
            for start in (posixpath.dirname(file), package):
                named |= self._at(posixpath.normpath(posixpath.join(start, path)))
        climbs = bool(_STEP_UP.search(text))
        for path in set(_QUOTED_PATH.findall(text)):
            named |= self._folders_in_string(path, climbs)
        return named

    def _at(self, path: str) -> set[str]:
        package = self._package_at(path)
        if package:
            return {package}
        # An import may leave out the suffix or `/index`.
        stem = posixpath.splitext(path)[0]
        return {file for file in self._loose_files if file.startswith((f"{stem}.", f"{path}/"))}

    def _package_at(self, path: str) -> str:
        """Return the folder of the innermost package that holds a path, or "" if none does."""
        while path and path not in self._packages:
            path = path.rpartition("/")[0]
        return path

    def _folders_named(self, names: Iterable[str]) -> set[str]:
        folders: set[str] = set()
        for name in names:
            folders |= self._by_name.get(name, set())
        return folders

    def _folders_in_string(self, text: str, climbs: bool) -> set[str]:
        """Find the packages that an import, an alias such as `@app/core`, or a path may mean.

        In a file that `climbs` to a parent folder, any word may be a piece of a path.
        """
        parts = text.split("/")
        folders = self._folders_named("/".join(parts[:end]) for end in range(1, len(parts) + 1))
        is_alias = text.startswith(("@", "~", "#", "$"))
        for part in parts:
            for folder in self._by_folder_name.get(part.lstrip("@~#$"), ()):
                if is_alias or f"/{folder}/" in f"/{text}/" or (climbs and parts[0] != "."):
                    folders.add(folder)
        return folders
