"""From facts to findings. Nothing here touches the disk."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import groupby

from failure_lens.diagnostics.models import Analysis, Place
from receipt_core.budget import clip
from receipt_core.commands import command
from receipt_core.text import join_some, plural
from umbrella.gate.facts import CheckFacts, Facts, ReadingFacts
from umbrella.models import DEFAULT_SEVERITY, Finding

_NAMED = 3  # things in a message, before the rest are only counted
_ENDINGS = {
    "timeout": "timed out",
    "launch_error": "could not start",
    "capture_error": "lost its output",
}


def findings(
    facts: Facts, allow: Collection[str] = (), *, ran: bool = False
) -> tuple[Finding, ...]:
    """Those that block come first. `ran` says that every check has just been run, the `ci_only` ones too."""
    found = [
        *(
            _finding("policy_changed", each.message, each.restore, file=each.file)
            for each in facts.weakenings
        ),
        *(
            finding
            for check in facts.checks
            if ran or _is_due(facts, check)
            for finding in _of_check(check)
        ),
        *_of_tests(facts),
        *(finding for review in facts.reviews for finding in _of_review(review)),
        *_of_ledger(facts),
    ]
    graded = (
        replace(f, severity="warn" if f.kind in allow else facts.config.severity(f.kind))
        for f in found
    )
    return tuple(
        sorted(graded, key=lambda f: (f.severity != "block", list(DEFAULT_SEVERITY).index(f.kind)))
    )


def verified(facts: Facts) -> tuple[str, ...]:
    """What the receipts do show."""
    lines = []
    for status in (check.status for check in facts.checks):
        if status.ok and not (status.tests and not status.tests.passed):
            tests = f" ({plural(status.tests.passed, 'test')})" if status.tests else ""
            lines.append(f"{status.check} passed on the code as it is now{tests}")
    reports = (
        review.report
        for review in facts.reviews
        if review.report and review.report.status == "COMPLETE"
    )
    return (
        *lines,
        *(
            f"{r.covered_files:,} of {plural(r.file_count, 'document')} emitted in full"
            for r in reports
        ),
    )


def _finding(
    kind: str,
    message: str,
    next_: str,
    check: str | None = None,
    file: str | None = None,
    line: int | None = None,
) -> Finding:
    return Finding(kind, DEFAULT_SEVERITY[kind], clip(message, 700), next_, check, file, line)


def _is_due(facts: Facts, check: CheckFacts) -> bool:
    """A check that is left to CI counts only by a result about the present code."""
    return check.status.check not in facts.config.ci_only or check.status.freshness == "fresh"


def _of_check(check: CheckFacts) -> Iterator[Finding]:
    status, name = check.status, check.status.check
    why = join_some(status.reasons, _NAMED, "; ")
    if status.status == "not_run":
        yield _finding("check_not_run", f"{name} has not been run.", check.rerun, name)
    elif check.analysis:
        place = next(
            (place for item in check.analysis.diagnostics for place in item.places if place.file),
            Place(),
        )
        since = (
            f" [That result is {status.freshness}: {why}]"
            if status.status == "failed" and why
            else ""
        )
        ending = (
            "failed, as it did on the base"
            if check.failed_before
            else _ENDINGS.get(status.status, "failed")
        )
        kind = "check_failed_before" if check.failed_before else "check_failed"
        message = f"{name} {ending}: {_causes(check.analysis)}{since}"
        yield _finding(kind, message, check.rerun, name, place.file, place.line)
    elif status.freshness != "fresh":
        standing = (
            "passed, but that is stale"
            if status.freshness == "stale"
            else "has no result that can be trusted"
        )
        yield _finding("check_stale", f"{name} {standing}: {why}.", check.rerun, name)
    elif status.tests and not (status.tests.passed or status.tests.failed):
        skipped = f" ({status.tests.skipped:,} skipped)" * bool(status.tests.skipped)
        yield _finding(
            "no_tests", f"{name} exited 0 without running a test{skipped}.", check.rerun, name
        )
    if status.flaky:
        yield _finding(
            "check_flaky",
            f"{name} has both passed and failed on the same inputs.",
            check.rerun,
            name,
        )


def _causes(analysis: Analysis) -> str:
    if not analysis.diagnostics:
        return clip(" ".join((analysis.tail or "it gave no reason").split("\n")[-2:]), 200).strip()
    first, more = analysis.diagnostics[0], len(analysis.diagnostics) - 1
    place = first.places[0] if first.places else None
    where = f"{place.file}:{place.line}: " if place and place.line else ""
    return (
        f"{where}{clip(first.text.partition(chr(10))[0], 200)}"
        + f" (and {plural(more, 'more cause')})" * bool(more)
    )


def _of_tests(facts: Facts) -> Iterator[Finding]:
    ordered = sorted(
        facts.silenced, key=lambda pair: (pair[0].test.file, pair[0].how, pair[0].had_failed)
    )
    for (file, how, had_failed, restore), group in groupby(
        ordered, lambda pair: (pair[0].test.file, pair[0].how, pair[0].had_failed, pair[1])
    ):
        tests = [each.test for each, _ in group]
        subject = f"{join_some([test.name for test in tests], _NAMED)} in {file}"
        verb = f"{'was' if len(tests) == 1 else 'were'} {how}"
        message = (
            f"{subject} failed in a stored run, and {verb}." if had_failed else f"{subject} {verb}."
        )
        line = tests[0].line if how == "skipped" else None
        yield _finding(
            "failure_hidden" if had_failed else f"tests_{how}", message, restore, None, file, line
        )


def _of_review(review: ReadingFacts) -> Iterator[Finding]:
    report = review.report
    if not report:
        what = (
            "The pinned documents are not what was scanned"
            if review.is_pinned
            else "The documents need a new scan"
        )
        yield _finding("unread", f"{what}.", review.widen)
        return
    if report.status != "COMPLETE":
        missing = [
            f"{file.path} ({clip(file.describe(), 100)})" for file in report.files if file.blocks
        ]
        missing += [f"{path} (added since the scan)" for path in report.added_files]
        message = (
            report.inventory_error
            or f"{plural(len(missing), 'document')} not read in full: {join_some(missing, _NAMED)}."
        )
        yield _finding("unread", message, report.next or review.widen)
    waived = [f"{path} ({clip(reason, 80)})" for path, reason in report.waived]
    left_out = [
        f"{label}: {join_some(paths, _NAMED)}."
        for label, paths in (("Waived", waived), ("Excluded", report.excluded))
        if paths
    ]
    if left_out:
        yield _finding("waived", " ".join(left_out), review.widen)


def _of_ledger(facts: Facts) -> Iterator[Finding]:
    for entry in facts.entries:
        said = f"#{entry.id} in session {clip(entry.session, 60)}"
        if entry.is_open:
            reject = command("evidence-ledger", "reject", entry.id, "--reason", "WHY")
            yield _finding(
                "hypothesis_open", f"Hypothesis {said} is open: {clip(entry.content, 200)}", reject
            )
        else:
            cited = next(cited for cited in entry.citations if cited.freshness == "stale")
            supersede = command("evidence-ledger", "supersede", entry.id, "TEXT", "--cite", "REF")
            message = (
                f"Fact {said} is stale: {clip(entry.content, 200)} ({cited.ref}: {cited.note})"
            )
            yield _finding("fact_stale", message, supersede)
