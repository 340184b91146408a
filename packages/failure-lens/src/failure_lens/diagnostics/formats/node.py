"""An exception that ended a Node program."""

import re

from failure_lens.diagnostics.scan import Scan
from failure_lens.diagnostics.stacks.javascript import STACK, read_error

MARKS = ("\n    at ", "\n#     at ")

_RAISED = re.compile(r"(?:Uncaught )?\w*Error(?: \[\w+\])?: ")
_AFTER = re.compile(r"(?!\s|\}|$|Node\.js v)")
_MOST_LINES = 15  # of a message


def read(scan: Scan) -> None:
    for index, _ in scan.find(_RAISED):
        stack = scan.until(STACK, index + 1, index + _MOST_LINES)
        if not STACK.match(scan.line(stack)):
            continue
        error = read_error(scan.take(index, scan.until(_AFTER, stack)))
        # Above it Node quotes the line that threw, which for a syntax error is the only sign of the place.
        for above in range(max(0, index - 5), index - 2):
            if (quoted := re.fullmatch(r"(.+):(\d{1,9})", scan.lines[above])) and "^" in scan.lines[
                above + 2
            ]:
                error.frames.insert(0, (quoted[1], int(quoted[2])))
                scan.take(above, index)
        scan.add(error.finding(index, scan.paths))
        scan.partial = True
