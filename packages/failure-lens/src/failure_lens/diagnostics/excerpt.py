"""The most telling raw lines, for a failure that no format explains."""

import re
from collections.abc import Sequence

from failure_lens.diagnostics.detail import narrow
from failure_lens.diagnostics.scan import Scan

_MOST_BYTES = 1200
_MOST_ALARMS = 12
_LAST_LINES = 5
_SHORT_LOG = 12  # lines
_ALARM = re.compile(
    r"(?i:\b(?:error|fatal|panic|exception|failed|failure)(?:\[\w+\])?[:!]|\[(?:error|fatal)\]|\bfailed (?:to|with)\b"
    r"|segmentation fault|core dumped|bus error|out of memory|stack overflow|timed out|permission denied"
    r"|(?:command|: not) (?:not )?found|no such file|no space left|would (?:be )?reformat|threshold"
    r"|assertion\b.{0,300}failed)"
    r"|\b(?:ERROR|FATAL|CRITICAL|FAIL(?:ED|URE)?|Killed|Aborted|Terminated|SIG[A-Z]{3,4})\b|[a-z](?:Error|Exception)\b"
    r"|Sanitizer|^\s*(?:not ok|[✖✗✘×❌])|^\S+\.\w+:\d+"
)
# What task runners add around any command, failing or not.
_WRAPPING = re.compile(
    r"\s*$|[>$] \S|npm (?:notice|warn)|\s*ELIFECYCLE|error Command failed with exit|info Visit|exit status \d"
    r"|npm (?:ERR!|error) *(?:$|code (?:\d|ELIFE)|errno|path|workspace|location|command|Lifecycle|A complete|Test f)"
    r"|Process completed with|\S+\.py:\d+: \w*Warning: |  warnings\.warn\("
    r"|g?make(?:\[\d+\])?: (?:Entering|Leaving)|All checks passed!|Success: no issues|\d+ files? already formatted"
)


def excerpt(scan: Scan, original: Sequence[str]) -> str | None:
    """What is alarming among the unclaimed lines, and how the log ends. None if the findings say it all."""
    lines = scan.lines
    left = [index for index, line in enumerate(lines) if line and not _WRAPPING.match(line)]
    alarms = [index for index in left if _ALARM.search(lines[index], 0, 400)]
    if scan.findings and not scan.unexplained:
        # A command that came after the last known tool may be the one that set the exit code.
        ending = [index for index in left[-_LAST_LINES:] if index >= scan.claimed_to]
        return _join(lines, [*_ends(lines, alarms), *reversed(ending)]) or None
    if not left:
        lines, left = list(original), [index for index, line in enumerate(original) if line.strip()]
    last = left if len(left) <= _SHORT_LOG else left[-(_LAST_LINES if alarms else _SHORT_LOG) :]
    chosen = _ends(lines, alarms)
    frames = [
        index + step for index in chosen for step in (1, 2, 3) if _continues(lines, index, step)
    ]
    return _join(lines, [*chosen, *reversed(last), *frames]) or None


def _ends(lines: Sequence[str], alarms: list[int]) -> list[int]:
    """Distinct alarms, from both ends inwards: the first is often the cause, and the last the verdict."""
    distinct = sorted(
        {re.sub(r"\d+", "", lines[index]): index for index in reversed(alarms)}.values()
    )
    inwards = (index for pair in zip(distinct, reversed(distinct), strict=True) for index in pair)
    return list(dict.fromkeys(inwards))[:_MOST_ALARMS]


def _continues(lines: Sequence[str], index: int, step: int) -> bool:
    """The line after an alarm, and the indented ones after that, tend to hold its place and values."""
    following = lines[index + 1 : index + step + 1]
    return len(following) == step and all(line[:1].isspace() for line in following)


def _join(lines: Sequence[str], wanted: list[int]) -> str:
    """As many of the wanted lines as fit, in the order of the log, with gaps marked."""
    kept, room = {}, _MOST_BYTES
    for index in dict.fromkeys(wanted):
        text = narrow(lines[index].rstrip(), 240)
        if len(text) < room:
            kept[index] = text
            room -= len(text) + 1
    parts, previous = [], None
    for index in sorted(kept):
        if previous is not None and any(lines[previous + 1 : index]):
            parts.append("…")
        parts.append(kept[index])
        previous = index
    return "\n".join(parts)
