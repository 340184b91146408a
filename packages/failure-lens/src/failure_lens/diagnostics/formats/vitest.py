"""vitest."""

import re

from failure_lens.diagnostics.scan import Scan, tally
from failure_lens.diagnostics.stacks.javascript import read_error

MARKS = ("⎯⎯", " Test Files ", "No test files found")

_RUN = re.compile(r" (?:RUN|DEV) +v\d")
_FAIL = re.compile(r" FAIL +(?:\|[^|]*\| +)?(?P<file>.+?)(?: > (?P<test>.+)| \[ .* \])?$")
_UNHANDLED = re.compile(r"⎯+ (?:Unhandled (?:Rejection|Error)|Uncaught Exception|Startup Error) ⎯")
_END = re.compile(r"⎯|\s*Test Files | FAIL ")
_TOTAL = re.compile(r" +Tests  (.*\(\d+\)|no tests)$")
_CLOSING = re.compile(r"⎯| +(?:Test Files|Errors|Type Errors|Snapshots|Start at|Duration)  ")


def read(scan: Scan) -> None:
    if any(scan.find(re.compile("No test files found, exiting with code 0"))):
        scan.count(0, 0, 0)
    found = 0
    for index, _ in scan.find(_FAIL):
        names: list[re.Match[str]] = []  # tests with one error share a block
        while name := _FAIL.match(scan.line(index + len(names))):
            names.append(name)
        error = read_error(scan.take(index, scan.until(_END, index + len(names)))[len(names) :])
        scan.add(
            *(
                error.finding(index, scan.paths, name["test"], (name["file"], None))
                for name in names
            )
        )
        found += len(names)
    for index, _ in scan.find(_UNHANDLED):
        scan.add(
            read_error(scan.take(index, scan.until(_END, index + 1))[1:]).finding(index, scan.paths)
        )
    starts, done = [index for index, _ in scan.find(_RUN)], 0
    for index, total in scan.find(_TOTAL):
        failed = tally(total[1], "failed")
        scan.count(tally(total[1], "passed"), failed, tally(total[1], "skipped", "todo"))
        scan.expect(failed, found)
        found = max(0, found - failed)
        start = starts.pop(0) if starts and starts[0] < index else index
        scan.take(index if scan.unexplained else max(start, done), done := index + 1)
    if scan.tests:
        scan.drop(_CLOSING)
