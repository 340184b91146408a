"""Rust's test harness, and a panic outside it."""

import re

from failure_lens.diagnostics.detail import gist
from failure_lens.diagnostics.scan import NUMBER, Scan, place, tally
from failure_lens.diagnostics.stacks.error import Error

MARKS = ("test result: ", "panicked at ")

_RUNNING = re.compile(r"running \d+ tests?$")
_TOTAL = re.compile(r"test result: \w+\. (.*)")
_OUTPUT = re.compile(r"---- (.+) stdout ----$")
_PANIC = re.compile(
    rf".{{0,300}}?thread '(?P<name>[^']*)'(?: \(\d+\))? panicked at (?P<file>.+?):(?P<line>{NUMBER}):"
)
_AT = re.compile(rf"(?:^\s+at|expected at|-->) (?P<file>\S+?):(?P<line>{NUMBER}):\d+$")
_AFTER_MESSAGE = re.compile(
    r"$|stack backtrace:|note: (?:run with|Some details)|test |FAILED$|thread '"
)
_CLOSING = re.compile(
    r"error: (?:(?:doc)?test failed, to rerun|\d+ targets? failed)|    `.*--(?:lib|doc|test|bin).*`$"
)


def read(scan: Scan) -> None:
    start = 0
    for end, total in scan.find(_TOTAL):
        start = min(scan.until(_RUNNING, start, end), scan.until(_OUTPUT, start, end))
        scan.count(tally(total[1], "passed"), tally(total[1], "failed"), tally(total[1], "ignored"))
        scan.expect(tally(total[1], "failed"), _failures(scan, start, end))
        scan.take(start, start := end + 1)
    for index, panic in scan.find(_PANIC):
        end = scan.until(
            re.compile(r"(?! +\d+: | +at |stack backtrace|note: )"),
            scan.until(_AFTER_MESSAGE, index + 1),
        )
        test = None if panic["name"] in ("main", "<unnamed>") else panic["name"]
        scan.add(_error(scan.take(index, end)).finding(index, scan.paths, test))
    # Unless told otherwise, cargo stops at the first target that fails.
    scan.partial |= any(scan.find(re.compile("error: test failed, to rerun")))
    if scan.findings and not scan.unexplained:
        scan.drop(_CLOSING)


def _failures(scan: Scan, start: int, end: int) -> int:
    outputs = {match[1]: index for index, match in scan.find(_OUTPUT, start, end)}
    panics = {
        match["name"]: index for index, match in scan.find(_PANIC, start, end)
    }  # under --nocapture
    lists = [index for index, _ in scan.find(re.compile("failures:$"), start, end)]
    names = (
        [(index, match[1]) for index, match in scan.find(re.compile("    (.+)"), lists[-1], end)]
        if lists
        else []
    )
    boundary = re.compile(rf"{_OUTPUT.pattern}|failures:$|test \S+ \.\.\.")
    for listed, name in names:
        at = outputs.get(name, panics.get(name))
        lines = (
            []
            if at is None
            else scan.lines[at + (name in outputs) : scan.until(boundary, at + 1, end)]
        )
        scan.add(_error(lines).finding(listed if at is None else at, scan.paths, name))
    return len(names)


def _error(lines: list[str]) -> Error:
    frames = [place(match) for line in lines if (match := _AT.search(line))]
    for index, line in enumerate(lines):
        if panic := _PANIC.match(line):
            rest = lines[index + 1 :]
            message = rest[
                : next((n for n, text in enumerate(rest) if _AFTER_MESSAGE.match(text)), len(rest))
            ]
            notes = [
                text
                for text in rest
                if re.match(r"note: panic did not|\s*expected substring", text)
            ]
            return Error(gist([*message, *notes]), [place(panic), *frames])
    return Error(gist(lines), frames)
