"""jest."""

import re
from dataclasses import replace

from failure_lens.diagnostics.scan import Scan, tally
from failure_lens.diagnostics.stacks.javascript import read_error

MARKS = ("●", "Test Suites:", "No tests found")

_MARK = re.compile(
    r" ?(?P<outcome>PASS|FAIL) +(?:.* )??(?P<file>\S+\.[cm]?[jt]sx?)(?: \(.*\))?$|  ● (?P<title>.+)"
    r"|Tests: +(?P<total>.*\d total)|(?P<repeat>Summary of all failing tests)"
)
_NEXT = re.compile(
    r"  ● | ?(?:PASS|FAIL) |Test Suites: |Summary of all| › \d+ snapshot|Snapshot Summary|-{5,}\|"
)
_CLOSING = re.compile(
    r"Test Suites: |Snapshots: |Time: |Ran all test suites|Snapshot Summary| › \d+ snapshot"
)


def read(scan: Scan) -> None:
    if any(scan.find(re.compile("No tests found, exiting with code 0"))):
        scan.count(0, 0, 0)
    file, is_repeat, found = None, False, 0
    for index, mark in scan.find(_MARK):
        if total := mark["total"]:
            scan.count(
                tally(total, "passed"), tally(total, "failed"), tally(total, "skipped", "todo")
            )
            scan.expect(tally(total, "failed"), found)
            scan.take(index)
            is_repeat, found = False, 0
            continue
        if mark["outcome"] and ">" in mark[0]:  # vitest's
            continue
        lines = scan.take(
            index, scan.until(re.compile(rf"{_NEXT.pattern}|(?!\s|$)(?!>)"), index + 1)
        )[1:]
        file, is_repeat = mark["file"] or file, is_repeat or bool(mark["repeat"])
        if (title := mark["title"]) and title != "Console" and not is_repeat:
            details = next((n + 1 for n, line in enumerate(lines) if line.strip() == "Details:"), 0)
            test = None if title == "Test suite failed to run" else title
            finding = read_error(lines[details:]).finding(
                index, scan.paths, test, (file, None) if file else None
            )
            if not test and (
                at := re.search(r"\((\d{1,9}):\d+\)$|\.tsx?:(\d{1,9}):\d+ - error", finding.message)
            ):
                named = re.search(r"(?:Error: |^)(\S+?\.[cm]?[jt]sx?):", finding.message)
                finding = replace(
                    finding, place=(named[1] if named else file or "", int(at[1] or at[2]))
                )
            scan.add(finding)
            found += bool(test)
    if scan.tests:
        scan.drop(_CLOSING)
