"""JavaScript and TypeScript, with npm, pnpm, Yarn or Bun, alone or as a workspace."""

import re
from collections.abc import Iterator, Sequence

from failure_lens.policy.scaffold.candidates import Candidate
from failure_lens.policy.scaffold.ecosystems.javascript import manager
from failure_lens.policy.scaffold.ecosystems.javascript.builds import Builds
from failure_lens.policy.scaffold.ecosystems.javascript.package import PackageChecks
from failure_lens.policy.scaffold.ecosystems.javascript.scripts import Scripts, runs_in_packages
from failure_lens.policy.scaffold.habits import Habits
from failure_lens.policy.scaffold.project import Folder, is_within, strings, table
from failure_lens.policy.scaffold.tools import is_unfit, recognise
from failure_lens.policy.scaffold.workspace import Package, Workspace, member_folders

MANIFESTS = ("package.json",)

_EXAMPLES = re.compile(r"(?:^|/)(?:examples?|samples?|templates?|fixtures)/")
_TEST_FILES = ("*.{test,spec}.*", "__tests__/", "/test{,s}/")


def find_checks(folder: Folder, habits: Habits) -> Iterator[Candidate]:
    """Propose the checks of a package, and of each member if it is a workspace."""
    root = Scripts(folder)
    members = [Scripts(member) for member in _members(root)]
    package_manager = manager.of_project(folder)
    workspace = Workspace(folder, [_package(member) for member in members], root.dependencies())
    builds = Builds(root, members, package_manager)

    at_root = PackageChecks(root, package_manager, habits).find()
    run_by_root = _scripts_run_in_packages(at_root)
    of_members = []
    for member in members:
        if _EXAMPLES.search(member.folder.name):
            continue
        for candidate in PackageChecks(member, package_manager, habits).find(run_by_root):
            of_members.append(workspace.narrow(builds.before(candidate, member), member.folder))
    of_root = []
    for candidate in at_root:
        if not _is_left_to_members(candidate, folder, members, of_members):
            of_root.append(candidate)
    yield from of_root
    yield from of_members

    needs_packages = any(package.dependencies() for package in (root, *members))
    is_installed = any(
        each.exists("node_modules") or each.exists(".pnp.cjs") for each in folder.upwards()
    )
    if (of_root or of_members) and needs_packages and not is_installed:
        folder.needs_setup(*manager.install_command(package_manager, folder))


def _members(root: Scripts) -> list[Folder]:
    globs = strings(root.manifest.get("workspaces"))
    globs += strings(table(root.manifest, "workspaces").get("packages"))
    globs += strings(root.folder.yaml("pnpm-workspace.yaml").get("packages"))
    return member_folders(root.folder, globs, "package.json")


def _package(scripts: Scripts) -> Package:
    return Package(scripts.folder, strings(scripts.manifest.get("name")), scripts.dependencies())


def _scripts_run_in_packages(candidates: Sequence[Candidate]) -> set[str]:
    """Collect the words that may name scripts, as in `nx run-many --targets=unit,lint`."""
    names = set()
    for candidate in candidates:
        for words in filter(runs_in_packages, candidate.commands):
            names.update(re.split(r"[ ,=]", " ".join(words)))
    return names


def _is_left_to_members(
    candidate: Candidate, folder: Folder, members: Sequence[Scripts], found: Sequence[Candidate]
) -> bool:
    """Tell whether a check of the root would only repeat the checks of the members."""
    alike = [other for other in found if other.role == candidate.role]
    own_work = [words for words in candidate.commands if not runs_in_packages(words)]
    if len(own_work) < len(candidate.commands):
        if any(map(recognise, own_work)):
            return False
        # Without checks of their own, the members' scripts may well be unfit.
        return bool(alike) or _leads_to_unfit_script(candidate, members)

    if candidate.role != "tests" or candidate.ci_only or not alike:
        return False
    tested = [other.package for other in alike]
    files = map(folder.from_root, folder.matching(*_TEST_FILES))
    only_runs_tests = all(each.tool.role == "tests" for each in candidate.tool_uses)
    is_known = len(candidate.tool_uses) == len(candidate.commands)
    return is_known and only_runs_tests and all(is_within(file, tested) for file in files)


def _leads_to_unfit_script(candidate: Candidate, members: Sequence[Scripts]) -> bool:
    names = _scripts_run_in_packages([candidate])
    for member in members:
        for name in names & member.texts.keys():
            if any(map(is_unfit, member.commands(name))):
                return True
    return False
