"""`file(line,column): error CODE: message`, as MSBuild, `dotnet build` and MSVC print it."""

import re

from failure_lens.diagnostics.paths import Frame
from failure_lens.diagnostics.reader import LINE, LogReader
from failure_lens.diagnostics.results import Failure

MARKS = (": error ", ": warning ", ": fatal error ")

_MESSAGE = re.compile(
    rf"\s*+(?:\d+>)?(?P<file>\S.{{0,400}}?)(?:\({LINE}(?:,\d+){{0,3}}\))? ?: "
    r"(?:fatal )?(?P<level>error|warning) (?P<code>[A-Za-z]++\d++) ?: (?P<text>.*)"
)
_CLOSING = re.compile(
    r"Build (?:FAILED|succeeded)\.$| +\d+ (?:Warning|Error)\(s\)$|Time Elapsed \d"
    r"| +(?:Determining projects to restore|Restored |All projects are up-to-date|\S+ -> \S)"
)


def read(reader: LogReader) -> None:
    """Read each error once, though MSBuild repeats them all at the end."""
    seen = set()
    for index, match in reader.find(_MESSAGE):
        reader.claim_line(index)
        text = _without_project(match["text"])
        # Without a line number, what comes first may be a tool's name, such as LINK or CSC.
        is_file = bool(match["line"]) or "." in match["file"]
        place = Frame(match["file"], int(match["line"] or 0) or None) if is_file else None
        if (place, text) in seen:
            continue
        seen.add((place, text))

        if match["level"] == "error":  # which is also what it calls a warning that fails it
            reader.add(Failure(index, text, place, code=match["code"], is_load_error=True))
            reader.results.stopped_early = True
    if seen:
        reader.claim_all(_CLOSING)


def _without_project(text: str) -> str:
    """Remove the `[C:\\app\\App.csproj]` that MSBuild adds to a message."""
    message, bracket, project = text.rpartition(" [")
    return message if bracket and "proj" in project and project.endswith("]") else text
