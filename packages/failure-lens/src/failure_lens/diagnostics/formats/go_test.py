"""`go test`, plain, verbose or as JSON, and a panic in or outside it."""

import json
import re
from collections import defaultdict
from contextlib import suppress

from failure_lens.diagnostics.detail import gist
from failure_lens.diagnostics.scan import NUMBER, Scan, place
from failure_lens.diagnostics.stacks.error import Error

MARKS = ("--- FAIL", "--- PASS", "--- SKIP", "[no test", "goroutine ", "ok  \t")

_STEP = re.compile(
    r"=== (?:RUN|CONT|NAME|PAUSE) +(?P<running>\S+)| *--- (?P<outcome>FAIL|PASS|SKIP): (?P<test>\S+) \("
)
_LOGGED = re.compile(rf"\s+(?P<file>\S+\.go):(?P<line>{NUMBER}): ?")
_PACKAGE = re.compile(r"(?P<outcome>ok|FAIL|\?) *\t\S+(?P<rest>.*)")
_PANIC = re.compile(r"(?:panic|fatal error): ")
_STACK = re.compile(rf"\t(?P<file>.+\.(?:go|s)):(?P<line>{NUMBER})")
_AFTER_STACK = re.compile(r"FAIL\b|ok  |exit status \d|=== |--- |\S+: \*\*\*")


def read(scan: Scan) -> None:
    for index, _ in scan.find(re.compile(r'\{"(?:Time|ImportPath)":.*"Action":')):
        with suppress(ValueError, RecursionError):
            scan.lines[index] = (
                str(json.loads(scan.lines[index]).get("Output", "")).rstrip().replace("\n", " ")
            )
    outcomes: list[str] = []
    is_verbose, start = any(scan.find(re.compile("=== RUN"))), 0
    packages = list(scan.find(_PACKAGE))
    for end, package in [*packages, (len(scan.lines), None)]:
        before = len(scan.findings)
        outcomes += _package(scan, start, end)
        if package and package["outcome"] == "FAIL" and "failed]" in package["rest"]:
            scan.partial = True  # its tests never ran; the compiler's lines say why
        elif package and package["outcome"] == "FAIL" and len(scan.findings) == before:
            scan.unexplained = True
            continue
        scan.take(end, start := end + 1)
    if is_verbose or (packages and all("[no test" in package["rest"] for _, package in packages)):
        scan.count(outcomes.count("PASS"), outcomes.count("FAIL"), outcomes.count("SKIP"))
    if packages:
        scan.drop(re.compile(r"(?:FAIL|PASS)$|coverage: "))


def _package(scan: Scan, start: int, end: int) -> list[str]:
    """Report one package's failures, and return the outcome of each test that has no subtests."""
    output: dict[str, list[str]] = defaultdict(list)
    results: dict[str, tuple[int, str]] = {}
    panics: dict[str, tuple[int, Error]] = {}
    test = ""
    for index in range(start, end):
        line = scan.lines[index]
        if step := _STEP.match(line):
            test = step["running"] or step["test"]
            if step["outcome"]:
                results[test] = index, step["outcome"]
        elif _PANIC.match(line) and any(
            scan.find(re.compile("goroutine "), index, min(end, index + 40))
        ):
            panics[test] = index, _panic(scan.take(index, scan.until(_AFTER_STACK, index + 1, end)))
            scan.partial = True
        elif test and line not in ("FAIL", "PASS"):
            output[test].append(line)
        else:
            continue
        scan.take(index)
    parents = {name[:cut] for name in results for cut, mark in enumerate(name) if mark == "/"}
    for name, (index, outcome) in results.items():
        if outcome == "FAIL" and (
            any(output[name]) or (name not in parents and name not in panics)
        ):
            scan.add(_logged(output[name]).finding(index, scan.paths, name))
    scan.add(
        *(error.finding(index, scan.paths, name or None) for name, (index, error) in panics.items())
    )
    return [outcome for name, (_, outcome) in results.items() if name not in parents]


def _logged(lines: list[str]) -> Error:
    """`t.Log` and `t.Error` look alike, so all lines stay, and the last gives the place."""
    logged = [match for line in lines if (match := _LOGGED.match(line))]
    text = [
        line.removeprefix(logged[-1][0]) if logged else line
        for line in lines
        if "Error Trace:" not in line
    ]
    return Error(
        gist(" ".join(line.split()) for line in text), [place(match) for match in reversed(logged)]
    )


def _panic(lines: list[str]) -> Error:
    message = lines[
        : next((n for n, line in enumerate(lines) if not line or line.startswith("goroutine ")), 1)
    ]
    text = gist(
        re.sub(r" \[recovered.*\]$", "", line)
        for line in message
        if not line.startswith(("\tpanic", "[sig"))
    )
    return Error(text, [place(match) for line in lines if (match := _STACK.match(line))])
