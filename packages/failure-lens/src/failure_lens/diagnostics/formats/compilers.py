"""`file:line:column: error: message`, as gcc, clang, javac and rustc's short format print it."""

import re

from failure_lens.diagnostics.paths import Frame
from failure_lens.diagnostics.scan import NUMBER, PATH, Finding, Scan, place

MARKS = ("error", "warning: ")

_LINE = re.compile(
    rf"{PATH}:(?P<line>{NUMBER}):(?:\d+:)? +"
    r"(?:(?P<level>(?:fatal )?error|warning|note)(?:\[(?P<code>\w+)\])?: |(?=(?:recursively )?required |in .constexpr))"
    r"(?P<message>.*)"
)
_CONTEXT = re.compile(rf"In file included from | {{10,}}from |{PATH}: (?:In|At) ")
_QUOTED = re.compile(r"(?![ \t]|\^)")
_POINTER = re.compile(r"[ \t~]*\^[~ ]*$")
_JAVA_DETAIL = re.compile(r" +(?:symbol|required|found|reason) ?: ")
_FLAG = re.compile(r" \[(?:-Werror[=,])?(-?[\w+=-]+)\]$")
_CLOSING = re.compile(
    r"\d+ (?:warnings?|errors?)(?: and \d+ errors?)?(?: generated\.)?$|compilation terminated"
    r"|cc1\w*: (?:all|some) warnings being treated|Note: |ninja: build stopped"
)


def read(scan: Scan) -> None:
    errors: list[tuple[int, re.Match[str], list[Frame], list[str]]] = []
    leading: list[
        Frame
    ] = []  # gcc names the code that used a template before the error, and clang after it
    trailing: list[Frame] = []
    warnings_fail = any(scan.find(re.compile("error: warnings found and -Werror")))
    for index, match in scan.find(_LINE):
        is_flush = _POINTER.match(scan.line(index + 2)) and not _LINE.match(scan.line(index + 1))
        quoted = scan.take(index, scan.until(_QUOTED, index + 1 + bool(is_flush)))
        if not match["level"]:
            leading.append(place(match))
        elif match["level"] == "note":
            trailing += [place(match)] * bool(
                re.search("requested here|expansion of macro", match["message"])
            )
        else:
            trailing, leading = [place(match), *leading], []
            if match["level"] != "warning" or warnings_fail:
                detail = [" ".join(line.split()) for line in quoted if _JAVA_DETAIL.match(line)]
                errors.append((index, match, trailing, detail))
    for index, match, frames, detail in errors:
        flag = _FLAG.search(match["message"]) if "[-W" in match["message"] else None
        message = "\n".join([match["message"].removesuffix(flag[0] if flag else ""), *detail])
        scan.add(
            Finding(
                index,
                message,
                scan.paths.own(frames) or frames[0],
                code=flag[1] if flag else match["code"],
            )
        )
        scan.partial = True  # one error hides the next, and later files are not built
    if errors or trailing:
        scan.drop(_CONTEXT)
    if errors:
        scan.drop(_CLOSING)
