"""pyright."""

import re

from failure_lens.diagnostics.detail import gist
from failure_lens.diagnostics.scan import NUMBER, PATH, Finding, Scan, place

MARKS = (" - error: ", " - warning: ")

_LINE = re.compile(
    rf" +{PATH}:(?P<line>{NUMBER}):\d+ - (?P<level>error|warning|information): (?P<message>.*)"
)
_AFTER = re.compile(rf"(?!\s\s\s)|{_LINE.pattern}")
_RULE = re.compile(r" \((report\w+)\)$")
_TOTAL = re.compile(r"(\d{1,9}) errors?, \d+ warnings?, \d+ (?:information|note)")


def read(scan: Scan) -> None:
    found: dict[str, list[Finding]] = {"error": [], "warning": [], "information": []}
    for index, match in scan.find(_LINE):
        message = "\n".join(
            [match["message"], *scan.take(index, scan.until(_AFTER, index + 1))[1:]]
        )
        rule = _RULE.search(message)
        text = gist(_RULE.sub("", message).split("\n"), 5)
        found[match["level"]].append(
            Finding(index, text, place(match), code=rule[1] if rule else None)
        )
        if scan.line(index - 1) == match["file"]:
            scan.take(index - 1)
    for index, total in scan.find(_TOTAL):
        scan.expect(int(total[1]), len(found["error"]))
        scan.take(index)
    scan.add(*found["error"])
    scan.warnings += found["warning"]
