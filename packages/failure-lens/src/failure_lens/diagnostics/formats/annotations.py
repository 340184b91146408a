"""GitHub's `::error` lines, which many tools print in CI."""

import re
from urllib.parse import unquote

from failure_lens.diagnostics.detail import gist
from failure_lens.diagnostics.scan import Finding, Scan

MARKS = ("::error ",)

_ERROR = re.compile(r"::error (.*?)::(.*)")


def read(scan: Scan) -> None:
    # A runner that annotates also prints its failures in its own way.
    known = {(scan.paths.name(f.place[0]), f.place[1]) for f in scan.findings if f.place}
    for index, match in scan.find(_ERROR):
        fields = {
            key: unquote(value)
            for key, _, value in (field.partition("=") for field in match[1].split(","))
        }
        line = int(fields["line"]) if re.fullmatch(r"\d{1,9}", fields.get("line", "")) else None
        where = (fields["file"], line) if fields.get("file") else None
        message = re.sub(r"^[^:]+:\d+:\d+: ", "", unquote(match[2]))
        if not where or (scan.paths.name(where[0]), line) not in known:
            scan.add(Finding(index, gist(message.split("\n")), where))
        scan.take(index)
