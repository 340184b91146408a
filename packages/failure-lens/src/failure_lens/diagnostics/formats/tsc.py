"""tsc, plain or `--pretty`."""

import re

from failure_lens.diagnostics.scan import NUMBER, Finding, Scan

MARKS = ("error TS",)

_ERROR = re.compile(
    rf"(?:(?P<file>\S.{{0,400}}?)(?:\((?P<plain>{NUMBER}),\d+\):|:(?P<pretty>{NUMBER}):\d+ -) )?"
    r"error (?P<code>TS\d+): (?P<message>.*)"
)
_AFTER_SOURCE = re.compile(r"(?!$| |\d+(?: |$))")
_CLOSING = re.compile(
    r"Found \d+ errors?(?: in (?!\d+ files? \()|\. Watching)|Errors  Files$| +\d+  \S+:\d+$"
)


def read(scan: Scan) -> None:
    for index, error in scan.find(_ERROR):
        end = scan.until(re.compile(r"(?!  )"), index + 1)
        reasons = [line.strip() for line in scan.lines[index + 1 : end]]
        scan.take(index, scan.until(_AFTER_SOURCE, end) if error["pretty"] else end)
        where = (error["file"], int(error["plain"] or error["pretty"])) if error["file"] else None
        # Each reason narrows the one before, so the last two name the property and its types.
        scan.add(
            Finding(index, "\n".join([error["message"], *reasons[-2:]]), where, code=error["code"])
        )
    scan.drop(_CLOSING)
