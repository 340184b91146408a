"""The stack that Python dumps when it crashes, or when pytest-timeout ends it."""

import re

from failure_lens.diagnostics.scan import Scan, place
from failure_lens.diagnostics.stacks.error import Error
from failure_lens.diagnostics.stacks.python import FILE

MARKS = ("Fatal Python error", "Stack of MainThread")

_FATAL = re.compile(r".{0,300}?(Fatal Python error: .*)")
_TIMEOUT = re.compile(r"~+ Stack of MainThread")
_AFTER_DUMP = re.compile(
    r"(?!$|  |(?:Current t|T)hread 0x|Stack \(most|Python runtime state|Extension modules)"
)


def read(scan: Scan) -> None:
    for index, fatal in scan.find(_FATAL):
        end = scan.until(_AFTER_DUMP, index + 1)
        current = scan.until(re.compile(r"Current thread|Stack \("), index, end)
        frames = [
            place(match)
            for _, match in scan.find(FILE, current, scan.until(re.compile("$"), current, end))
        ]
        scan.take(index, end)
        scan.add(Error(fatal[1], frames).finding(index, scan.paths))
        scan.partial = True
    for index, _ in scan.find(_TIMEOUT):
        lines = scan.take(index, scan.until(re.compile(r"(?! )"), index + 1))
        frames = [place(match) for line in reversed(lines) if (match := FILE.match(line))]
        scan.add(
            Error("Timeout: pytest-timeout ended the run here", frames).finding(index, scan.paths)
        )
        scan.partial = True
