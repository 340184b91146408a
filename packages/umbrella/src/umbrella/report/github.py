"""Showing a verdict in GitHub Actions."""

import os
from collections.abc import Iterator
from pathlib import Path

from receipt_core.git import find_repository
from receipt_core.text import printable
from umbrella.models import Verdict


def is_active() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def target_branch() -> str | None:
    """What the pull request would be merged into. A local branch of that name could be older, or the author's."""
    branch = os.environ.get("GITHUB_BASE_REF") if is_active() else None
    return f"origin/{branch}" if branch else None


def annotations(verdict: Verdict) -> Iterator[str]:
    """One workflow command for each finding."""
    root = Path(verdict.project)
    repository = find_repository(root)
    prefix = root.relative_to(repository.top) if repository else Path()
    for finding in verdict.findings:
        where = {
            "title": finding.kind,
            "file": finding.file and (prefix / finding.file).as_posix(),
            "line": finding.line,
        }
        properties = ",".join(
            f"{key}={_property(str(value))}" for key, value in where.items() if value
        )
        level = "error" if finding.severity == "block" else "warning"
        yield f"::{level} {properties}::{_data(finding.message)}%0ANext: {_data(finding.next)}"


def defuse(text: str) -> str:
    """The runner obeys a line that starts with `::`, and `##[` anywhere. A check's output must not reach it so."""
    lines = text.replace("##[", "## [").split("\n")
    return "\n".join(f"|{line}" if line.lstrip().startswith("::") else line for line in lines)


def write_summary(markdown: str) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with open(path, "a", encoding="utf-8", errors="backslashreplace") as file:
            file.write(markdown + "\n")


def _data(text: str) -> str:
    return printable(text).replace("%", "%25").replace("\n", "%0A").replace("##[", "## [")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
