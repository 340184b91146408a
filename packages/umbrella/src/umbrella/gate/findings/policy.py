"""Findings about edits to the policy and to the gate's settings."""

from collections.abc import Iterator

from receipt_core.budget import clip
from receipt_core.text import join_some
from umbrella.gate.facts import Facts, PolicyChange
from umbrella.gate.findings.common import MAX_NAMED, advise_putting_back, finding_id, make_finding
from umbrella.models import Finding, Kind


def find(facts: Facts) -> Iterator[Finding]:
    """Yield `policy_changed`."""
    for change in facts.policy_changes:
        yield make_finding(
            facts,
            Kind.POLICY_CHANGED,
            change.message,
            advise_putting_back(facts, change.file, _instruction(change), whole=True),
            content=_content(change),
            file=change.file,
        )


def id_of(change: PolicyChange) -> str:
    """Return the id of the finding about a change, by which a person may have accepted it."""
    return finding_id(Kind.POLICY_CHANGED, None, change.file, _content(change))


def _content(change: PolicyChange) -> object:
    return [change.message, change.edits, change.content_digest]


def _instruction(change: PolicyChange) -> str:
    if not change.edits:
        return f"Mend {change.file}, keeping all that the base has in it."
    values = [f"{edit.key} (it was {clip(edit.before, 200)})" for edit in change.edits]
    return f"In {change.file}, put back {join_some(values, MAX_NAMED)}."
