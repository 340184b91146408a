"""The report files that a check can write: JUnit XML and SARIF."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import unquote
from xml.etree.ElementTree import Element, ParseError

from defusedxml import ElementTree

from failure_lens.diagnostics.detail import gist, narrow
from failure_lens.diagnostics.models import Counts
from failure_lens.diagnostics.paths import Paths
from failure_lens.diagnostics.scan import Finding
from failure_lens.diagnostics.stacks import javascript, python
from failure_lens.diagnostics.stacks.error import Error

Clean = Callable[[str], str]  # does to a report's text what capture does to a log

_JAVA_FRAME = re.compile(
    r"\s*at (?!(?:org\.junit|org\.opentest4j|java|jdk|sun)\.).*\((\w+\.(?:java|kt)):(\d{1,9})\)"
)


def read_report(data: bytes, paths: Paths, clean: Clean) -> tuple[list[Finding], Counts | None]:
    """Raises `ValueError` for what is neither format."""
    try:
        if data.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"{"):
            return list(_sarif(json.loads(data), clean)), None
        return _junit(ElementTree.fromstring(data), paths, clean)
    except (ParseError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(str(error)) from error


def _junit(root: Element, paths: Paths, clean: Clean) -> tuple[list[Finding], Counts]:
    if not root.tag.startswith("testsuite"):
        raise ValueError(f"its root is <{root.tag}>")
    findings, passed, failed, skipped = [], 0, 0, 0
    for case in root.iter("testcase"):
        faults = [child for child in case if child.tag in ("failure", "error")]
        is_skipped = not faults and case.find("skipped") is not None
        passed, failed, skipped = (
            passed + (not faults and not is_skipped),
            failed + bool(faults),
            skipped + is_skipped,
        )
        test = clean(
            ".".join(
                dict.fromkeys(filter(None, [case.get("classname"), case.get("name", "").strip()]))
            )
        )
        fallback = (clean(file), None) if (file := case.get("file")) else None
        findings += [_error(fault, clean).finding(None, paths, test, fallback) for fault in faults]
    return findings, Counts(passed, failed, skipped)


def _error(fault: Element, clean: Clean) -> Error:
    lines = [
        narrow(line, 3000).rstrip() for line in clean(fault.text or "").strip("\n").split("\n")
    ]
    if any(map(javascript.STACK.match, lines)):
        error = javascript.read_error(lines)
        error.frames.extend(
            (match[1], int(match[2])) for line in lines if (match := _JAVA_FRAME.match(line))
        )
    else:
        error = python.read_error(lines)
    return error._replace(
        message=error.message or gist(clean(fault.get("message", "")).split("\n"))
    )


def _sarif(document: Any, clean: Clean) -> Iterator[Finding]:
    for run in document["runs"]:
        results = [
            r
            for r in run.get("results") or []
            if r.get("kind", "fail") == "fail" and not r.get("suppressions")
        ]
        for result in [r for r in results if r.get("level") == "error"] or results:
            location = (result.get("locations") or [{}])[0].get("physicalLocation", {})
            uri, line = (
                location.get("artifactLocation", {}).get("uri"),
                location.get("region", {}).get("startLine"),
            )
            where = (clean(unquote(uri)), line if isinstance(line, int) else None) if uri else None
            message = gist(clean(result["message"].get("text", "failed")).split("\n"))
            yield Finding(None, message, where, code=clean(result.get("ruleId") or "") or None)
