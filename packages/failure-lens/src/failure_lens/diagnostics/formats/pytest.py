"""pytest, in every traceback style, with or without xdist."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from failure_lens.diagnostics.scan import NUMBER, PATH, Finding, Scan, place, tally
from failure_lens.diagnostics.stacks.error import Error
from failure_lens.diagnostics.stacks.python import read_error

MARKS = (" in ", "====")

_BANNER = re.compile(r"=+ ([A-Za-z][\w ]{0,60}?) =+$")
_TOTAL = re.compile(
    r"(?:=+ )?(?:\d[\d/]* [a-z]+(?: [a-z]+)?(?: \(\d+ deselected\))?,? |no tests \w+ )+in [\d.]+ ?s"
)
_COUNTED = re.compile(
    r"\d (?:passed|failed|skipped|deselected|xfailed|xpassed|errors?|tests? collected)|no tests"
)
_HEADING = re.compile(r"_+ (?!_ )(.*[^_ ].*) _+$")
_CAPTURED = re.compile(r"-+ (?:Captured|generated|coverage:) .* -+$")
_LISTED = re.compile(r"(FAILED|ERROR|SUBFAILED(?:\(.*?\)|\[.*?\]| )*?) (\S.*)")
_PROGRESS = re.compile(r"(\S+::.+) (FAILED|ERROR)(?: +\[ *\d+%\])?$")
_ONE_LINE = re.compile(rf"{PATH}:(?P<line>{NUMBER}): (?P<message>.+)")
_STAGE = re.compile(r"ERROR (?:at (?:setup|teardown) of|collecting) |\[doctest\] ")
_STOPPED = re.compile(r"!+ .*(?:Interrupt|stopping after|Exit)")
_CONFTEST = re.compile(r"ImportError while loading conftest")
_NOT_OURS = re.compile(
    r"FAIL Required test coverage|INTERNALERROR>|!+ .*(?:KeyboardInterrupt|Exit)"
)
_SECTIONS = ("FAILURES", "ERRORS", "short test summary info")


@dataclass
class _Session:
    start: int
    end: int = 0
    total: str = ""
    blocks: list[tuple[int, str, list[str]]] = field(
        default_factory=list
    )  # under a heading: where, title, lines
    single: list[tuple[int, list[str], re.Match[str]]] = field(default_factory=list)  # of --tb=line
    listed: list[tuple[int, str, str, str]] = field(
        default_factory=list
    )  # where, outcome, test, message


def read(scan: Scan) -> None:
    for index, _ in scan.find(_CONFTEST):
        end = scan.until(re.compile("$"), index)
        scan.add(read_error(scan.take(index, end)[1:]).finding(index, scan.paths))
        scan.partial = True
    for session in list(_sessions(scan.lines)):
        findings = list(_findings(scan, session))
        scan.add(*findings)
        failed = tally(session.total, "failed", "error", "errors")
        if session.total:
            scan.count(
                tally(session.total, "passed", "xpassed"),
                failed,
                tally(session.total, "skipped", "xfailed"),
            )
            scan.expect(
                failed, len(findings) + sum(m.startswith("contains ") for *_, m in session.listed)
            )
        scan.partial |= not session.total or any(scan.find(_STOPPED, session.start, session.end))
        if (
            session.total
            and not failed
            and not tally(session.total, "passed", "xpassed", "skipped", "xfailed")
        ):
            scan.take(
                session.start,
                scan.until(re.compile("$|ERROR|INTERNALERROR"), session.start, session.end - 1),
            )
        elif findings or (session.total and not failed):
            for index in range(session.start, session.end):
                if not _NOT_OURS.match(scan.lines[index]):
                    scan.take(index)
    for index, match in scan.find(re.compile("INTERNALERROR> ?")):
        scan.lines[index] = scan.lines[index][match.end() :]  # now an ordinary traceback


def _sessions(lines: list[str]) -> Iterator[_Session]:
    session: _Session | None = None
    section, captured, nested = "", False, 0
    body: list[str] = []
    for index, line in enumerate(lines):
        name = banner[1] if line[:1] == "=" and (banner := _BANNER.match(line)) else ""
        is_total = bool(_TOTAL.match(line) and _COUNTED.search(line))
        if name == "test session starts" and captured:  # a test that runs pytest itself
            nested += 1
        elif nested:
            nested -= is_total
        elif is_total:
            session = session or _Session(index)
            session.end, session.total = index + 1, line
            yield session
            session, section, captured = None, "", False
        elif name == "test session starts" or (name in _SECTIONS and not session):
            if session:
                yield session
            session, section, captured, body = _Session(index, index + 1), name, False, []
        elif session:
            if name and (not captured or name in _SECTIONS or name.isupper() or name.islower()):
                section, captured, body = name, False, []
            elif section == "short test summary info":
                if not (listed := _LISTED.match(line)):
                    continue
                session.listed.append((index, listed[1], *_split(listed[2])))
            elif section not in _SECTIONS:
                continue
            elif heading := _HEADING.match(line):
                captured, body = False, []
                session.blocks.append((index, heading[1], body))
            elif _CAPTURED.match(line):
                captured = True
            elif not (session.blocks and session.blocks[-1][2] is body) and (
                one := _ONE_LINE.match(line)
            ):
                session.single.append((index, body, one))
                captured, body = False, []
            elif not captured:
                body.append(line)
            session.end = index + 1
    if session:
        yield session


def _split(entry: str) -> tuple[str, str]:
    """A test and its message. The ` - ` between them may also stand inside a parameter's brackets."""
    depth = 0
    for mark in re.finditer(r"[\[\]]| - ", entry):
        depth += {"[": 1, "]": -1}.get(mark[0], 0)
        if mark[0] == " - " and depth <= 0:
            return entry[: mark.start()], entry[mark.end() :]
    test, found, message = entry.partition("] - ")
    return test + found[:1], message


def _title(test: str) -> str:
    """How a heading spells a test's id."""
    name, bracket, parameters = test.partition("[")
    return ".".join(name.split("::")[1:] or [name]) + bracket + parameters


def _findings(scan: Scan, session: _Session) -> Iterator[Finding]:
    listed = session.listed or [
        (i, m[2], m[1], "") for i, m in scan.find(_PROGRESS, session.start, session.end)
    ]
    waiting: dict[tuple[bool, str], deque[tuple[int, str, str]]] = defaultdict(deque)
    for index, outcome, test, message in listed:
        waiting[outcome == "ERROR", _title(test)].append((index, test, message))

    def claim(title: str) -> str:
        is_error, name = title.startswith("ERROR "), _STAGE.sub("", title, 1)
        whole = re.sub(r" [(\[].*", "", name)  # a subtest's heading has its parameters too
        if queue := waiting[is_error, name] or waiting[is_error, whole]:
            return queue.popleft()[1]
        return name

    for index, title, lines in session.blocks:
        error = read_error(lines)
        crashed = re.fullmatch(r"worker '\w+' crashed while running '(.*)'", error.message)
        test = claim(_title(crashed[1]) if crashed else title)
        if not re.fullmatch(r"contains \d+ failed subtests?", error.message):
            yield _finding(scan, index, error, test)
    failed = [test for _, outcome, test, _ in listed if outcome != "ERROR"]
    for number, (index, lines, one) in enumerate(session.single):
        indented = [f"E {line}" if line.startswith(" ") else line for line in lines]
        error = Error(read_error(indented).message or one["message"], [place(one)])
        yield _finding(
            scan,
            index,
            error,
            claim(_title(failed[number])) if len(failed) == len(session.single) else "",
        )
    for index, test, message in sorted(entry for queue in waiting.values() for entry in queue):
        yield _finding(scan, index, Error(message, []), test)


def _finding(scan: Scan, index: int, error: Error, test: str) -> Finding:
    file = test.partition("::")[0]
    is_file = "::" in test or file.endswith(".py")
    name = None if is_file and file == test else test or None
    return error.finding(index, scan.paths, name, (file, None) if is_file else None)
