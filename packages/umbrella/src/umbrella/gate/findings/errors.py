"""Findings about the gate itself: a source of facts that failed, or a tree that moved."""

from collections.abc import Iterator
from dataclasses import replace

from receipt_core.text import join_some
from umbrella.gate.facts import Facts, Source
from umbrella.gate.findings.common import MAX_NAMED, make_finding
from umbrella.models import Finding, Kind

_CONSEQUENCES: dict[Source, str] = {
    "policy": "The policy cannot be used, so no check was judged.",
    "settings": "The gate's settings cannot be used, so the defaults apply.",
    "files": "The files could not be compared with the base.",
    "checks": "The checks could not be judged.",
    "tests": "The tests could not be compared with the base's.",
    "proof": "The proof of change could not be made or read.",
    "reading": "The reading of documents could not be judged.",
    "ledger": "The ledger could not be read.",
    "conversation": "What the conversation began with could not be read.",
    "acceptances": "What a person has accepted could not be read.",
}


def find(facts: Facts) -> Iterator[Finding]:
    """Yield `gate_error` and `tree_changed`."""
    for error in facts.errors:
        finding = make_finding(
            facts,
            Kind.GATE_ERROR,
            f"{_CONSEQUENCES[error.source]} {error.message}",
            "Mend what the message names, and verify again.",
            content=[error.source, error.message, facts.changes],
        )
        if error.source == "ledger":
            # The ledger serves every project, and its own findings only warn.
            finding = replace(finding, severity="warn")
        yield finding
    if facts.rewritten:
        paths = [change.path for change in facts.rewritten]
        yield make_finding(
            facts,
            Kind.TREE_CHANGED,
            f"Tracked files changed while the checks ran: {join_some(paths, MAX_NAMED)}. "
            "The results are therefore not about the code that was handed in.",
            "Make the check read-only, or commit what it writes, and verify again.",
            content=facts.rewritten,
            file=paths[0],
        )
