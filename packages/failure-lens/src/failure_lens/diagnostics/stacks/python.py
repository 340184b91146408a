"""Python's errors, as the interpreter prints them and as pytest does."""

import re
from collections.abc import Sequence
from itertools import groupby

from failure_lens.diagnostics.detail import gist, narrow
from failure_lens.diagnostics.scan import NUMBER, PATH, place
from failure_lens.diagnostics.stacks.error import Error

CHAIN = re.compile(
    r"The above exception was the direct cause|During handling of the above exception"
)
FILE = re.compile(rf'\s*File "(?P<file>[^"]+)", line (?P<line>{NUMBER})')
GROUP = re.compile(r"\s*\+ Exception Group Traceback")
GROUP_MARGIN = re.compile(r" {2,}(?:\| ?|\+[-+].*|\+ )")

_HEADING = re.compile(r"(?:Exception Group )?Traceback \(most recent call last\)")
_PYTEST_FRAME = re.compile(rf"{PATH}:(?P<line>{NUMBER})(?::(?: in \S+| [\w.]+)?)?$")
_MARKED = re.compile(r"E(?: |$)")
_FILLER = re.compile(
    r"\? |Use -v|Omitting \d+ identical|Skipping \d+ identical|\.\.\.Full output truncated|\[gw\d+\] "
    r"|\+ +(?:where|and) .{0,200}<(?:built-in|bound|function|module|class)"
)
_ASIDE = re.compile(r"(?:Common items|Matching attributes|Full diff):")
_TELLING = re.compile(
    r"Differing (?:items|attributes)|At index \d+ diff|Extra items in|(?:Left|Right) contains"
)
_MOST_WHERE = 2


def read_error(lines: Sequence[str]) -> Error:
    """The last exception of a chain, with the first as its detail."""
    if any(map(GROUP.match, lines)) and not any(map(_MARKED.match, lines)):
        return _group(lines)
    links = [
        _link(list(part))
        for is_joint, part in groupby(lines, lambda x: bool(CHAIN.match(x)))
        if not is_joint
    ]
    *earlier, last = links or [Error("", [])]
    cause = earlier[0].message.partition("\n")[0] if earlier else ""
    frames = [frame for link in reversed(links) for frame in link.frames]
    return Error(
        last.message, frames, (f"from {narrow(cause, 160)}",) if cause not in last.message else ()
    )


def _link(lines: list[str]) -> Error:
    marked = [line[1:] for line in lines if _MARKED.match(line)]
    if not marked and any(map(FILE.match, lines)) and not lines[-1].endswith("DocTestFailure"):
        return _native(lines)
    frames = [
        place(match)
        for line in lines
        if (match := _PYTEST_FRAME.match(line)) and line[:2] not in ("E ", "> ")
    ]
    if not marked:
        return Error(
            gist(
                x
                for x in lines
                if not re.match(r"\d{3}\b|\[gw\d", x) and not _PYTEST_FRAME.match(x)
            ),
            frames,
        )
    if FILE.match(marked[0]):  # a syntax error
        return Error(marked[-1].strip(), [*_native(marked).frames, *reversed(frames)])
    message = _explain(marked)
    if re.fullmatch(r"(?:assert )?\w+", message) and (
        source := [line for line in lines if line.startswith(">")]
    ):
        message += f"\nin: {source[-1][1:].strip()}"
    return Error(message, frames[::-1])


def _native(lines: Sequence[str]) -> Error:
    found = [
        (index, place(match)) for index, line in enumerate(lines) if (match := FILE.match(line))
    ]
    after = range(found[-1][0] + 1, len(lines))
    start = next((index for index in after if lines[index][:1].strip()), len(lines))
    return Error(_explain(lines[start:]), [frame for _, frame in reversed(found)])


def _group(lines: Sequence[str]) -> Error:
    bare = [line[margin.end() :] for line in lines if (margin := GROUP_MARGIN.match(line))]
    raised = [
        line
        for line in bare
        if line[:1].strip() and not _HEADING.match(line) and not CHAIN.match(line)
    ]
    return Error(
        gist(raised), [place(match) for line in reversed(bare) if (match := FILE.match(line))]
    )


def _explain(lines: Sequence[str]) -> str:
    """An exception's text, without what pytest and unittest add that does not tell the values apart."""
    kept = [line.strip() for line in lines if line.strip()]
    kept = kept[:1] + [line for line in kept[1:] if not _FILLER.match(line)]
    if any(map(_TELLING.match, kept)):
        is_aside, telling = False, []
        for line in kept:
            is_aside = bool(_ASIDE.match(line)) or (is_aside and not _TELLING.match(line))
            telling += [line] * (not is_aside)
        kept = telling
    wheres = [index for index, line in enumerate(kept) if re.match(r"\+ +(?:where|and) ", line)]
    for index in wheres[:_MOST_WHERE]:
        kept[index] = narrow(kept[index].lstrip("+ "), 160)
    surplus = set(wheres[_MOST_WHERE:])
    return gist(line for index, line in enumerate(kept) if index not in surplus)
