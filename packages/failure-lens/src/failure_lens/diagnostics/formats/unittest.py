"""unittest, and runners built on it, such as Django's."""

import re

from failure_lens.diagnostics.scan import Scan
from failure_lens.diagnostics.stacks.python import read_error

MARKS = ("\nRan ", "=" * 70)

_HEADING = re.compile(r"(FAIL|ERROR|UNEXPECTED SUCCESS): (\S+)(?: \(([^\s)]+)\))?(.*)")
_RULE = re.compile(r"={70}$|-{70}$")
_RAN = re.compile(r"Ran (\d{1,9}) tests? in [\d.]+s$")
_PASSED = re.compile(r"(.* \.\.\. ok)$|[.EFsxu]+$")
_PROGRESS = re.compile(
    r".* \.\.\.(?: ok| FAIL| ERROR| skipped.*| expected failure| unexpected success)?$|[.EFsxu]+$"
)


def read(scan: Scan) -> None:
    found = 0
    for index, heading in scan.find(_HEADING):
        if scan.line(index - 1) != "=" * 70:
            continue
        kind, name, owner, parameters = heading.groups("")
        body = scan.until(_RULE, index, index + 3) + 1
        end = index + 1 if kind == "UNEXPECTED SUCCESS" else scan.until(_RULE, body)
        lines = scan.take(index - 1, end)[body - index + 1 :]
        error = read_error(
            lines[
                : next((n for n, x in enumerate(lines) if x in ("Stdout:", "Stderr:")), len(lines))
            ]
        )
        test = owner if owner.endswith(f".{name}") else f"{owner}.{name}".lstrip(".")
        test = test.removeprefix("unittest.loader._FailedTest.") + parameters
        scan.add(
            error._replace(message=error.message or kind.lower()).finding(index, scan.paths, test)
        )
        found += 1
    start = 0
    for index, ran in scan.find(_RAN):
        counts = dict(re.findall(r"(\w[\w ]{0,30})=(\d{1,9})", scan.line(index + 2)))
        failed = sum(
            int(counts.get(key, 0)) for key in ("failures", "errors", "unexpected successes")
        )
        skipped = sum(int(counts.get(key, 0)) for key in ("skipped", "expected failures"))
        # Python 3.12.1 leaves skipped tests out of its total, so the progress marks have a say too.
        marked = sum(1 if ok[1] else ok[0].count(".") for _, ok in scan.find(_PASSED, start, index))
        scan.count(
            max(int(ran[1]) - failed - skipped, min(marked, int(ran[1]) - failed), 0),
            failed,
            skipped,
        )
        start = index
        scan.expect(failed, found)
        found = max(0, found - failed)
        scan.take(max(0, index - 1), index + 3)
    if scan.tests and not scan.unexplained:
        scan.drop(_PROGRESS)
