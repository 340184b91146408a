"""Telling apart the commands whose lines a task runner has labelled and interleaved.

Labels are recognised by their shape, not by the runner's name:

    [web] ...         concurrently, npm-run-all, Task, kubectl, Jenkins
    [ci/web]   | ...  act
    web-1  | ...      Compose, foreman, moon
    web:test: ...     turbo, lerna, `pnpm -r`, Vagrant, Cloud Build
    #12 3.45 ...      BuildKit
    2>...             MSBuild
"""

import re
from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass, field

_NAME = r"(?:\.(?= )|[\w@])[\w@./#:+-]{0,80}+"
_BRACKETED = rf"(?:➤ YN\d+: )?[\[(<](?P<bracketed>{_NAME}(?: {_NAME}){{0,5}}) *+[\])>]:?"
_JOB = r"\[(?P<job>[^\]/]{1,80}+/[^\]]{1,80}+)\]   \|"
_PIPED = rf"(?P<piped>(?!\d+ ){_NAME}(?:(?<!:) {_NAME})?)(?<!:) *+(?:[|│┃]|>>)"
_NUMBERED = r"(?P<build_step>#\d{1,6}) \d{1,6}\.\d{1,3}"
_NAMED = (
    r"(?P<named>(?:\. |[a-z@][\w@./#:+-]{0,80}+ (?<!: ))?[a-z@][\w@./#:+-]{0,80}+(?<=:)"
    r'|    [a-z][\w.-]{0,80}+:|Step #\d+(?: - "[^"]{1,80}")?:)'
)
_TABBED = rf"(?P<tabbed>{_NAME})\t"
_PROJECT_NUMBER = r" {0,8}(?P<project>\d{1,4})>"
_LABEL = re.compile(
    rf"(?:{_JOB}|{_BRACKETED}|{_PIPED}|{_NUMBERED}|{_NAMED})(?: |$)|{_TABBED}|{_PROJECT_NUMBER}"
)
_PLAIN_SHAPES = ("named", "tabbed")  # ordinary output has these too, so they need evidence

# A level, a counter, a place in a file or a worker is no command's name.
_NOT_A_COMMAND = re.compile(
    r"(?i:info|warn(?:ing)?|error|debug|trace|note|notice|help|hint|fatal|fail(?:ed)?|pass(?:ed)?"
    r"|skip(?:ped)?|todo|ok|success)$|\d+/\d+$|gw\d+$|xUnit\.net |.*:\d+(?::| |$)"
)
_ANNOUNCEMENT = re.compile(r"(?P<name>\S++ [\w:.-]++)\$ ")  # pnpm's `apps/web test$ jest`
_ECHO_OR_INDENT = re.compile(r"$|\s|[>$] ")
_MIN_LINES = 3
_MAX_STREAMS = 500


@dataclass
class Stream:
    """The lines of one command, without their label."""

    name: str
    indexes: list[int] = field(default_factory=list)  # of each line among all the lines
    lines: list[str] = field(default_factory=list)


def find_streams(lines: Sequence[str]) -> list[Stream]:
    """Return the labelled streams among some lines, in the order in which they start."""
    by_label: dict[tuple[str, str], list[int]] = defaultdict(list)
    label_ends = {}
    for index, line in enumerate(lines):
        label = _LABEL.match(line)
        if label and label.lastgroup:
            by_label[label.lastgroup, label[label.lastgroup]].append(index)
            label_ends[index] = label.end()

    streams: list[Stream] = []
    announced = {match["name"] for match in map(_ANNOUNCEMENT.match, lines) if match}
    for (shape, label_text), indexes in by_label.items():
        name = label_text.strip(" :")
        if _NOT_A_COMMAND.match(name) or len(streams) == _MAX_STREAMS:
            continue
        stream = Stream(name, indexes, [lines[index][label_ends[index] :] for index in indexes])
        if shape not in _PLAIN_SHAPES or name in announced or _looks_wrapped(stream, label_ends):
            streams.append(stream)
    return streams


def _looks_wrapped(stream: Stream, labelled: Container[int]) -> bool:
    """Tell a runner's label from a word that a tool starts some of its own lines with.

    A runner labels every line: neighbouring ones, and blank or indented ones as well as the rest.
    """
    has_neighbours = any(index + 1 in labelled for index in stream.indexes)
    unusual = sum(1 for line in stream.lines if _ECHO_OR_INDENT.match(line))
    return has_neighbours and len(stream.lines) >= _MIN_LINES and 0 < unusual < len(stream.lines)
