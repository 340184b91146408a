"""eslint's stylish, compact and unix formats."""

import re

from failure_lens.diagnostics.scan import NUMBER, PATH, Finding, Scan, place

MARKS = (" problem", "  error  ")

_STYLISH = re.compile(rf" +(?P<line>{NUMBER}):\d+ +(?P<level>error|warning) +(?P<message>.+)")
_ONE_LINE = (
    re.compile(
        rf"{PATH}: line (?P<line>{NUMBER}), col \d+, (?P<level>Error|Warning) - "
        r"(?P<message>.+?)(?: \((?P<code>[\w@/-]+)\))?$"
    ),
    re.compile(
        rf"{PATH}:(?P<line>{NUMBER}):\d+: (?P<message>.+) \[(?P<level>Error|Warning)(?:/(?P<code>[\w@/-]+))?\]$"
    ),
)
_CLOSING = re.compile(
    r"(?:✖ )?\d+ problems?(?: \(|$)| +\d+ errors? and \d+ warnings? potentially fixable"
)


def read(scan: Scan) -> None:
    found: dict[str, list[Finding]] = {"error": [], "warning": []}
    file = ""
    for index, line in enumerate(list(scan.lines)):
        if match := _STYLISH.match(line):
            if scan.line(index - 1)[:1].strip() and (
                index < 2 or not _STYLISH.match(scan.line(index - 2))
            ):
                file = scan.take(index - 1)[0]
            message, _, rule = match["message"].rpartition("  ")
            where, code = (file, int(match["line"])) if file else None, rule if message else None
            found[match["level"]].append(Finding(index, message.strip() or rule, where, code=code))
        elif match := next(filter(None, (pattern.match(line) for pattern in _ONE_LINE)), None):
            found[match["level"].lower()].append(
                Finding(index, match["message"], place(match), code=match["code"])
            )
        else:
            continue
        scan.take(index)
    scan.add(*found["error"])
    if any(scan.find(re.compile("ESLint found too many warnings"))):
        scan.add(*found["warning"])
    if any(found.values()):
        scan.drop(_CLOSING)
