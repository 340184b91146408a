"""Findings about edits to the policy and to the gate's settings."""

from collections.abc import Iterator

from receipt_core.budget import clip
from receipt_core.text import join_some
from umbrella.gate.facts import Facts, PolicyChange
from umbrella.gate.findings.common import MAX_NAMED, advise_putting_back, make_finding
from umbrella.models import Finding, Kind


def find(facts: Facts) -> Iterator[Finding]:
    """Yield `policy_changed`."""
    for change in facts.policy_changes:
        yield describe(facts, change)


def describe(facts: Facts, change: PolicyChange) -> Finding:
    """Return the finding for one change."""
    return make_finding(
        facts,
        Kind.POLICY_CHANGED,
        change.message,
        advise_putting_back(facts, change.file, _instruction(change), whole=True),
        content=[change.message, change.edits],
        file=change.file,
    )


def _instruction(change: PolicyChange) -> str:
    if not change.edits:
        return f"Mend {change.file}, keeping all that the base has in it."
    values = [f"{edit.key} (it was {clip(edit.before, 200)})" for edit in change.edits]
    return f"In {change.file}, put back {join_some(values, MAX_NAMED)}."
