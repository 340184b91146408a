"""make's own errors. The failure of a recipe is explained by the tool that it ran, or else by the raw excerpt."""

import re
from bisect import bisect_left

from failure_lens.diagnostics.scan import NUMBER, PATH, Finding, Scan, place

MARKS = ("*** ",)

_MAKE = r"\S*make(?:\.exe)?(?:\[\d+\])?"
_OWN = re.compile(
    rf"(?:{_MAKE}|{PATH}:(?P<line>{NUMBER})): \*\*\* (?!\[|Waiting)(?P<message>.+?)\.?(?:  Stop\.)?$"
)
_RECIPE = re.compile(rf"{_MAKE}: \*\*\* (?:\[.*\] Error (?P<code>\d+)|Waiting)")


def read(scan: Scan) -> None:
    for index, match in scan.find(_OWN):
        scan.add(Finding(index, match["message"], place(match) if match["file"] else None))
        scan.take(index)
    found = sorted(finding.at for finding in scan.findings if finding.at is not None)
    previous, is_explained = 0, False
    for index, match in scan.find(_RECIPE):
        is_echo = is_explained and match["code"] in (
            "2",
            None,
        )  # an outer make passes on an inner one's failure
        is_explained = is_echo or bisect_left(found, index) > bisect_left(found, previous)
        if is_explained:
            scan.take(index)
        scan.unexplained |= not is_explained
        scan.partial = True  # later recipes never ran
        previous = index
