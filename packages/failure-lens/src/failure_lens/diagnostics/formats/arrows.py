"""A message above a ` --> file:line:column` line: rustc, clippy, and ruff's full format."""

import re

from failure_lens.diagnostics.scan import NUMBER, Finding, Scan, place

MARKS = ("--> ", "could not compile", "Diff in ")

_ARROW = re.compile(rf" *--> (?P<file>.+?):(?:cell \d+:)?(?P<line>{NUMBER}):\d+$")
_HEADING = re.compile(
    r"(?P<level>error|warning|note|help)(?:\[(?P<code>[\w:-]+)\])?(?:\[\*\])?: (?P<message>.*)"
    r"|(?P<rule>[A-Z]+\d+|[a-z][a-z0-9-]+(?=:)):? (?:\[\*\] )?(?P<text>.*)"
)
_LABEL = re.compile(r" *\|[ |_]*[-^]*\^[-^ ]* ([^-^ |].*)")
_NOTE = re.compile(r" *= (note: +expected .*)| +(found .*)")
_RUSTFMT = re.compile(rf"Diff in (?P<file>.+?)(?::| at line )(?P<line>{NUMBER}):$")
_CLOSING = re.compile(
    r"error: (?:could not compile|aborting due to)|Some errors have detailed|For more information about (?:an|this) e"
    r"|warning: (?:`.*generated \d+ warning|build failed, waiting)| +(?:Compiling|Checking|Finished|Running|Doc-tests) "
)


def read(scan: Scan) -> None:
    for index, arrow in scan.find(_ARROW):
        if not (heading := _HEADING.match(scan.line(index - 1))):
            continue
        body = scan.take(index - 1, scan.until(re.compile("$|error|warning"), index))
        if heading["rule"]:
            scan.add(Finding(index - 1, heading["text"], place(arrow), code=heading["rule"]))
        elif heading["level"] == "error":
            labels = [
                match[1]
                for line in body
                if (match := _LABEL.match(line)) and match[1] not in heading[0]
            ]
            notes = [match[1] or match[2] for line in body if (match := _NOTE.match(line))]
            frames = [place(match) for line in body if (match := _ARROW.match(line))]
            message = "\n".join([heading["message"], *labels[:1], *notes[:2]])
            scan.add(
                Finding(
                    index - 1, message, scan.paths.own(frames) or place(arrow), code=heading["code"]
                )
            )
    for index, diff in scan.find(_RUSTFMT):
        scan.take(index, scan.until(re.compile(r"(?![-+ ]|$)"), index + 1))
        scan.add(Finding(index, "would be reformatted", place(diff)))
    scan.partial |= any(
        scan.find(re.compile("error: could not compile"))
    )  # later passes and crates never ran
    if scan.findings or any(scan.find(re.compile(r"\S+\.rs:\d+:\d+: error"))):
        scan.drop(_CLOSING)
