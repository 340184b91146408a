"""An exception that ended a Python program."""

import re

from failure_lens.diagnostics.scan import Scan
from failure_lens.diagnostics.stacks.python import CHAIN, FILE, GROUP, GROUP_MARGIN, read_error

MARKS = ('File "',)

_START = re.compile(
    rf"Traceback \(most recent call last\):$|{GROUP.pattern}|(?=  File){FILE.pattern}$"
)
_RAISED = re.compile(r"[A-Za-z_][\w.<>]*(?::|$)")
_MOST_LINES = 8  # of a message: nothing marks its end


def read(scan: Scan) -> None:
    done = 0
    for index, _ in scan.find(_START):
        if index < done:
            continue
        done, is_whole = _end(scan, index)
        while is_whole and CHAIN.match(scan.line(done + 1)) and _START.match(scan.line(done + 3)):
            done, is_whole = _end(scan, done + 3)
        if is_whole:
            scan.add(read_error(scan.take(index, done)).finding(index, scan.paths))
            scan.partial = True  # whatever came after it never ran


def _end(scan: Scan, start: int) -> tuple[int, bool]:
    """The index after one traceback, and whether it had an exception."""
    end = start + 1
    if GROUP.match(scan.line(start)):
        while GROUP_MARGIN.match(scan.line(end)):
            end += 1
        return end, True
    while scan.line(end).startswith(" "):
        end += 1
    if not _RAISED.match(scan.line(end)):
        return end, False
    return scan.until(
        re.compile(r"$|Traceback \(|g?make(?:\[\d+\])?: "), end + 1, end + _MOST_LINES
    ), True
