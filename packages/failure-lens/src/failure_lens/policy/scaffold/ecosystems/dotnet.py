""".NET."""

import re
from collections.abc import Iterator
from dataclasses import replace

from failure_lens.policy.scaffold.candidates import Candidate
from failure_lens.policy.scaffold.habits import Habits
from failure_lens.policy.scaffold.project import Folder, table
from failure_lens.policy.scaffold.tools import use

MANIFESTS = ("*.{sln,slnx,csproj,fsproj,vbproj}",)

_TEST_PACKAGE = re.compile(r"Microsoft\.NET\.Test\.Sdk|xunit|nunit|mstest|tunit", re.IGNORECASE)


def find_checks(folder: Folder, habits: Habits) -> Iterator[Candidate]:
    """Test each solution, or where there is none, each test project."""
    solutions = folder.matching("/*.{sln,slnx}")
    projects = folder.matching("*.{csproj,fsproj,vbproj}")
    test_projects = [file for file in projects if _TEST_PACKAGE.search(folder.text(file))]
    for file in solutions or test_projects:
        tests = use("dotnet test", *_selection(folder, file, is_solution=bool(solutions)))
        candidate = Candidate.of_tool(folder, tests, folder.from_root(file))
        yield replace(candidate, label=file.rpartition("/")[2].rpartition(".")[0])

    source = habits.source(folder, "dotnet format")
    if source:
        yield Candidate.of_tool(folder, use("dotnet format", *solutions[:1]), source)


def _selection(folder: Folder, file: str, is_solution: bool) -> list[str]:
    """Name a file as the project's test runner wants it: the newer one takes only an option."""
    for each in folder.upwards():
        if table(each.json("global.json"), "test").get("runner") == "Microsoft.Testing.Platform":
            return ["--solution" if is_solution else "--project", file]
    return [file]
