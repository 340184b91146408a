"""node:test, with its TAP or its spec reporter."""

import re
from itertools import takewhile

from failure_lens.diagnostics.scan import Scan
from failure_lens.diagnostics.stacks.javascript import frame, read_error

MARKS = ("TAP version", "not ok ", "ℹ tests ", "✖ failing tests", "Failed tests:")

_RESULT = re.compile(r"( *)(not )?ok \d+(?: -)? ?(.*)")
_KEY = re.compile(r"(\w+): ?(.*)")
_TOTAL = re.compile(
    r"[#ℹ] (tests|suites|pass|fail|cancelled|skipped|todo|duration_ms) ([\d.]{1,20})$"
)
_SPEC = re.compile(r"( *)✖ (.+) \([\d.]+ms\)( # TODO.*)?$")
_EXCUSED = re.compile(r"(?i) # (?:TODO|SKIP)")
_RECAP = "✖ failing tests:"


def read(scan: Scan) -> None:
    before = len(scan.findings)
    _tap(scan)
    _spec(scan)
    totals = [
        (index, match[1], int(float(match[2])))
        for index, match in scan.find(_TOTAL)
        if match[2].count(".") < 2
    ]
    if any(name == "pass" for _, name, _ in totals):
        kinds = (("pass",), ("fail", "cancelled"), ("skipped", "todo"))
        scan.count(*(sum(number for _, name, number in totals if name in kind) for kind in kinds))
        scan.expect(
            any(name == "fail" and number for _, name, number in totals),
            len(scan.findings) - before,
        )
        scan.drop(
            re.compile(
                rf"{_TOTAL.pattern}|TAP version|\s*(?:# Subtest: |1\.\.\d+$|[▶✔﹣] )|{_RECAP}"
            )
        )
        for index, _ in scan.find(re.compile("#(?: |$)")):
            scan.lines[index] = scan.lines[index][
                2:
            ]  # what a test file printed, such as the error that ended it


def _tap(scan: Scan) -> None:
    for index, result in scan.find(_RESULT):
        if not scan.line(index + 2).lstrip().startswith("duration_ms"):
            continue  # another program's TAP, which the raw excerpt shows better
        indent, end = len(result[1]) + 2, index + 1
        if scan.line(end).strip() == "---":
            while end < len(scan.lines) and not scan.lines[end][:indent].strip():
                end += 1
        fields: dict[str, list[str]] = {}
        value: list[str] = []
        for line in scan.take(index, end)[1:]:
            if key := _KEY.match(line, indent):
                value = fields[key[1]] = (
                    [] if key[2] in ("|-", "|", ">-") else [key[2].strip("'\"")]
                )
            elif line.strip() != "...":
                value.append(line)
        if (
            not result[2]
            or _EXCUSED.search(result[3])
            or fields.get("failureType") == ["subtestsFailed"]
        ):
            continue
        error = read_error(
            [*fields.get("error", []), *(f"at {line.strip()}" for line in fields.get("stack", []))]
        )
        if (name := "".join(fields.get("name", []))) not in ("", "AssertionError"):
            error = error._replace(message=f"{name}: {error.message}")
        scan.add(
            error.finding(index, scan.paths, result[3], frame("".join(fields.get("location", []))))
        )


def _spec(scan: Scan) -> None:
    recap = scan.until(re.compile(_RECAP), 0)
    has_recap = recap < len(scan.lines)
    for index, result in scan.find(_SPEC):
        indent, end = len(result[1]) + 1, index + 1
        while end < len(scan.lines) and not scan.lines[end][:indent].strip():
            end += 1
        lines = list(takewhile(lambda line: not _SPEC.match(line), scan.lines[index + 1 : end]))
        scan.take(index, index + 1 + len(lines))
        located = scan.line(index - 1).startswith("test at ")
        fallback = frame(scan.take(index - 1)[0].removeprefix("test ")) if located else None
        if any(lines) and not result[3] and (index > recap or not has_recap):
            scan.add(read_error(lines).finding(index, scan.paths, result[2], fallback))
