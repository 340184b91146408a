"""ruff's short formats, and those of flake8, pylint and black, which look alike."""

import re

from failure_lens.diagnostics.scan import NUMBER, PATH, Finding, Scan, place

MARKS = (".py", ".ipynb")

_RULE = r"\[?(?P<code>[A-Z]+\d+|[a-z]+(?:-[a-z]+)+(?=[:\]])|unformatted|SyntaxError)[\]:]? (?:\[\*\] )?(?P<message>.+)"
_CONCISE = re.compile(rf"{PATH}:(?:cell \d+:)?(?P<line>{NUMBER}):(?:\d+:)? {_RULE}")
_GROUP = re.compile(r"(\S.*\.(?:pyi?|ipynb)):$")
_GROUPED = re.compile(rf" +(?P<line>{NUMBER}):\d+ +{_RULE}")
_UNFORMATTED = re.compile(r"[Ww]ould reformat:? (.+)")
_DIFF = re.compile(r"--- (.+\.pyi?)(?:\t.*)?$")
_SOURCE = re.compile(r"(?! *\d* \|| += help)")
_FOUND = re.compile(r"Found (\d{1,9}) errors?\.$")
_CLOSING = re.compile(
    r"Found \d+ errors?|\[\*\] \d+ fixable|No fixes available|\d+ files? would be reformatted"
)


def read(scan: Scan) -> None:
    for index, match in scan.find(_CONCISE):
        scan.take(index, scan.until(_SOURCE, index + 1))
        scan.add(Finding(index, match["message"], place(match), code=match["code"]))
    for index, group in scan.find(_GROUP):
        at = index + 1
        while item := _GROUPED.match(scan.line(at)):
            scan.add(Finding(at, item["message"], (group[1], int(item["line"])), code=item["code"]))
            at += 1
        scan.take(index, at if at > index + 1 else index)
    for index, match in scan.find(_UNFORMATTED):
        scan.take(index)
        scan.add(Finding(index, "would be reformatted", (match[1], None)))
    if any(scan.find(re.compile(r"\d+ files? would be reformatted"))):
        for index, match in scan.find(_DIFF):
            scan.take(index, scan.until(re.compile(r"--- |(?![-+ @\\]|$)"), index + 1))
            scan.add(Finding(index, "would be reformatted", (match[1], None)))
    scan.expect(sum(int(match[1]) for _, match in scan.find(_FOUND)), len(scan.findings))
    if scan.findings:
        scan.drop(_CLOSING)
