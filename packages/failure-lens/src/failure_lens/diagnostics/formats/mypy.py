"""mypy, plain or `--pretty`."""

import re

from failure_lens.diagnostics.scan import NUMBER, PATH, Finding, Scan, place

MARKS = (".py:", ".pyi:")

_LINE = re.compile(
    rf"{PATH}(?:(?<=\.py)|(?<=\.pyi))(?::(?P<line>{NUMBER}))?(?::\d+)*: (?P<level>error|note):(?: (?P<message>.*))?$"
)
_CODE = re.compile(r" +\[([a-z][a-z-]*)\]$")
_POINTER = re.compile(r" +\^~*$")
_TOTAL = re.compile(r"Found (\d{1,9}) errors? in \d+ files? \((.*)\)")
_MOST_WRAPPED = 10
_MOST_NOTES = 4


def read(scan: Scan) -> None:
    found = 0
    for index, match in scan.find(_LINE):
        message, end = match["message"] or "", index + 1
        pointer = scan.until(_POINTER, end, scan.until(_LINE, end, end + _MOST_WRAPPED))
        if _POINTER.match(
            scan.line(pointer)
        ):  # --pretty wraps the message, and quotes the source under it
            message, end = " ".join([message, *scan.lines[end : pointer - 1]]).strip(), pointer + 1
        notes = []
        while (
            (note := _LINE.match(scan.line(end)))
            and note["level"] == "note"
            and place(note) == place(match)
        ):
            notes.append((note["message"] or "").strip())
            end += 1
        scan.take(index, end)
        if match["level"] == "error":
            code = _CODE.search(message[-80:])
            detail = [note for note in notes if "https://" not in note][:_MOST_NOTES]
            text = message.removesuffix(code[0]) if code else message
            scan.add(
                Finding(index, text, place(match), code=code[1] if code else None, detail=detail)
            )
            found += 1
    for index, total in scan.find(_TOTAL):
        scan.expect(int(total[1]), found)
        scan.partial |= "prevented" in total[2]
        scan.take(index)
