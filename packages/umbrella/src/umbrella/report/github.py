"""Showing a verdict in GitHub Actions."""

import os
from pathlib import Path

from receipt_core.git import find_repository
from receipt_core.text import plural, printable
from umbrella.models import Finding, Severity, Verdict

_MAX_ANNOTATIONS = 10  # of each level: GitHub drops a step's further ones in silence
_LEVELS: dict[Severity, str] = {"block": "error", "warn": "warning"}


def annotations(verdict: Verdict) -> list[str]:
    """Return a workflow command for each finding that GitHub will show, and count the others."""
    root = Path(verdict.project)
    repository = find_repository(root)
    folder = root.relative_to(repository.top) if repository else Path()
    commands = []
    for severity, level in _LEVELS.items():
        findings = [finding for finding in verdict.findings if finding.severity == severity]
        for finding in findings[:_MAX_ANNOTATIONS]:
            commands.append(_annotation(level, finding, folder))
        if len(findings) > _MAX_ANNOTATIONS:
            more = plural(len(findings) - _MAX_ANNOTATIONS, f"more {level}")
            commands.append(f"::notice title=Receipts::And {more}: see this step's log.")
    return commands


def write_summary(markdown: str) -> None:
    """Add to the page that GitHub shows for the job."""
    path = os.environ.get("GITHUB_STEP_SUMMARY")
    if path:
        with open(path, "a", encoding="utf-8", errors="backslashreplace") as file:
            file.write(markdown + "\n")


def _annotation(level: str, finding: Finding, folder: Path) -> str:
    properties = [f"title={finding.kind}"]
    if finding.file:
        properties.append(f"file={_escape_property((folder / finding.file).as_posix())}")
    if finding.line:
        properties.append(f"line={finding.line}")
    message = _escape(f"{finding.message}\nNext: {finding.next}")
    return f"::{level} {','.join(properties)}::{message}"


def _escape(text: str) -> str:
    return printable(text).replace("%", "%25").replace("\n", "%0A").replace("##[", "## [")


def _escape_property(text: str) -> str:
    return _escape(text).replace(":", "%3A").replace(",", "%2C")
