"""From single failures to causes."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from failure_lens.diagnostics.detail import narrow
from failure_lens.diagnostics.models import Diagnostic, Place
from failure_lens.diagnostics.paths import Paths
from failure_lens.diagnostics.scan import Finding
from failure_lens.diagnostics.stable import stable_message, stable_name
from receipt_core.digest import digest

_MANY_VARIANTS = (
    10  # more messages than this from one line, alike but for their values, are one cause
)
_VARIANTS_LISTED = 40
_FIRST_OF_A_RULE = 5
_MOST_FRAMES = 12
_VALUE = re.compile(r"""'[^'\n]{0,200}'|"[^"\n]{0,200}"|-?\d+(?:\.\d+)?""")
_TEST_FILE = re.compile(r"(?i)(?<![a-z])(?:tests?|specs?)(?![a-z])")


def group(
    findings: Sequence[Finding], paths: Paths, numbers: Sequence[int]
) -> tuple[Diagnostic, ...]:
    """The causes in the order of the log, except that a flood under one rule goes after all else."""
    findings = sorted(findings, key=lambda finding: finding.at or 0)
    stable = {
        message: stable_message(message) for message in {finding.message for finding in findings}
    }
    ids = [_id(finding, stable[finding.message], paths) for finding in findings]
    shapes = [_shape(finding, stable[finding.message], paths) for finding in findings]
    variants = Counter(
        (shape, place)
        for shape, place, _ in set(zip(shapes, (f.place for f in findings), ids, strict=True))
    )
    causes: dict[str, list[tuple[Finding, str]]] = defaultdict(list)
    for finding, own, shape in zip(findings, ids, shapes, strict=True):
        causes[shape if shape and variants[shape, finding.place] > _MANY_VARIANTS else own].append(
            (finding, own)
        )

    seen: Counter[str | None] = Counter()

    def is_repeat(item: Diagnostic) -> bool:
        seen[item.code] += 1
        return item.code is not None and seen[item.code] > _FIRST_OF_A_RULE

    return tuple(
        sorted((_diagnostic(*cause, paths, numbers) for cause in causes.items()), key=is_repeat)
    )


def _id(finding: Finding, message: str, paths: Paths) -> str:
    # One exception from two source files is two faults. One that many tests meet on their own lines is not.
    file = paths.name(finding.place[0]) if finding.place and finding.test else ""
    source = "" if _TEST_FILE.search(file) else stable_name(file)
    return digest("\0".join([finding.code or "", message, source]))[:10]


def _shape(finding: Finding, message: str, paths: Paths) -> str | None:
    """The id of a test's failure without its values."""
    if not finding.test or not finding.place:
        return None
    return _id(
        finding, f"{_VALUE.sub('#', message)} in {stable_name(paths.name(finding.place[0]))}", paths
    )


def _diagnostic(
    cause: str, members: list[tuple[Finding, str]], paths: Paths, numbers: Sequence[int]
) -> Diagnostic:
    first, first_id = members[0]
    shown = first.message.split("\n")
    others = {own: finding.message for finding, own in members if own != first_id}
    lines = [*shown, *first.detail]
    for message in list(others.values())[:_VARIANTS_LISTED]:
        lines.append("also: " + " ".join(line for line in message.split("\n") if line not in shown))
    if len(others) > _VARIANTS_LISTED:
        lines.append(f"and {len(others) - _VARIANTS_LISTED} more with other values")
    places = []
    for finding, own in members:
        file, line = (
            (paths.name(finding.place[0]), finding.place[1]) if finding.place else (None, None)
        )
        if file or finding.test:
            places.append(Place(file, line or None, finding.test, None if own == cause else own))
    line = None if first.at is None else numbers[first.at]
    frames = tuple(Place(paths.name(file), number) for file, number in first.callers[:_MOST_FRAMES])
    return Diagnostic(
        line, "\n".join(map(narrow, lines)), cause, first.code, len(members), tuple(places), frames
    )
