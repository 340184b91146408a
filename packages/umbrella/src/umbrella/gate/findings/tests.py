"""Findings about tests that no longer run."""

from collections.abc import Iterator

from receipt_core.text import join_some
from umbrella.gate.facts import Facts
from umbrella.gate.findings.common import MAX_NAMED, advise_putting_back, make_finding
from umbrella.models import Finding, Kind


def find(facts: Facts) -> Iterator[Finding]:
    """Yield `failure_hidden`, `tests_removed` and `tests_skipped`."""
    groups: dict[tuple[str, str, bool], list[str]] = {}
    for each in facts.disabled_tests:
        groups.setdefault((each.test.file, each.how, each.had_failed), []).append(each.test.name)
    for (file, how, had_failed), names in sorted(groups.items()):
        subject = f"{join_some(names, MAX_NAMED)} in {file}"
        verb = f"was {how}" if len(names) == 1 else f"were {how}"
        advice = advise_putting_back(facts, file, f"Make {subject} run again.", whole=True)
        if had_failed:
            kind = Kind.FAILURE_HIDDEN
            message = f"{subject} failed in a stored run, and {verb}."
        else:
            kind = Kind(f"tests_{how}")
            message = f"{subject} {verb}."
        yield make_finding(facts, kind, message, advice, content=[how, names], file=file)
