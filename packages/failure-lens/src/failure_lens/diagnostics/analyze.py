"""From a log and an exit code to an analysis."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from failure_lens.diagnostics.detail import narrow
from failure_lens.diagnostics.excerpt import excerpt
from failure_lens.diagnostics.files import Clean, read_report
from failure_lens.diagnostics.formats import FORMATS
from failure_lens.diagnostics.group import group
from failure_lens.diagnostics.models import Analysis, ReportFile
from failure_lens.diagnostics.paths import Paths
from failure_lens.diagnostics.scan import Scan
from failure_lens.logs.log import Log

_LONGEST_LINE = 3000  # bounds the work of every pattern
_CI_STAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6,7}Z (?:##\[error\])?")


def analyze(
    log: Log,
    exit_code: int | None,
    *,
    root: Path | None,
    cwd: str = "",
    report: bytes | None = None,
    reports: Sequence[ReportFile] = (),
    passing_log: Log | None = None,
    clean: Clean = str,
) -> Analysis:
    """Explain a check's output. `cwd` is its folder within `root`; `report` is a file that this very run wrote."""
    lines = [
        line[stamp.end() :] if (stamp := _CI_STAMP.match(line)) else line for line in log.lines
    ]
    text = "\n".join(lines)
    scan = Scan([narrow(line, _LONGEST_LINE).rstrip() for line in lines], Paths(root, cwd, text))
    for known in FORMATS:
        if any(mark in text for mark in known.MARKS):
            known.read(scan)
    if reports:
        report = reports[0].content
    note = _prefer_report(scan, report, clean) if report is not None else None
    if exit_code == 0:
        return Analysis(tests=scan.tests)
    if not scan.findings and scan.warnings:
        scan.add(*scan.warnings)
        scan.unexplained = True
    tail = excerpt(scan, lines)
    if not scan.findings and not tail:
        tail = "The check printed nothing."
    is_whole = bool(exit_code and exit_code > 0) and not (
        tail or scan.partial or scan.unexplained or log.truncated
    )
    tail = "\n".join(filter(None, [tail, note])) or None
    return Analysis(group(scan.findings, scan.paths, log.numbers), scan.tests, tail, is_whole)


def _prefer_report(scan: Scan, report: bytes, clean: Clean) -> str | None:
    """Put a report file's findings in place of the text's. Returns what is wrong with the file, if anything."""
    try:
        findings, tests = read_report(report, scan.paths, clean)
    except ValueError as error:
        return (
            f"The check's report is neither JUnit XML nor SARIF ({narrow(clean(str(error)), 100)})."
        )
    scan.tests = tests or scan.tests
    if findings:
        # The file cannot say where in the log a failure is, but the text can.
        logged = {
            (scan.paths.name(f.place[0]), f.place[1]): f.at
            for f in reversed(scan.findings)
            if f.place
        }
        scan.partial |= len(scan.findings) > len(findings)
        scan.findings = [
            replace(f, at=logged.get((scan.paths.name(f.place[0]), f.place[1]))) if f.place else f
            for f in findings
        ]
    return None
