"""From facts to findings, one module for each family. Nothing here touches the disk."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from receipt_core.commands import Words
from umbrella.gate.acceptances import Acceptance
from umbrella.gate.facts import Facts
from umbrella.gate.findings import checks, errors, ledger, policy, proof, reading, signs, tests
from umbrella.models import Finding, Kind

_FAMILIES = (errors, policy, checks, tests, proof, signs, reading, ledger)


def find_all(
    facts: Facts, allow: Collection[str] = (), acceptances: Iterable[Acceptance] = ()
) -> tuple[Finding, ...]:
    """Return every finding, those that block first. The kinds and ids in `allow` only warn."""
    accepted = {acceptance.id: acceptance for acceptance in acceptances}
    findings = []
    for family in _FAMILIES:
        for finding in family.find(facts):
            if finding.id in accepted:
                findings.append(_as_accepted(finding, accepted[finding.id]))
            elif finding.kind in allow or finding.id in allow:
                findings.append(replace(finding, severity="warn"))
            else:
                findings.append(finding)
    return tuple(sorted(findings, key=_importance))


def list_verified(facts: Facts) -> tuple[str, ...]:
    """Say what the receipts do show."""
    return (*checks.verified(facts), *proof.verified(facts), *reading.verified(facts))


def _as_accepted(finding: Finding, acceptance: Acceptance) -> Finding:
    advice = Words("Nothing, while the content stays as it is.")
    preface = f'A person accepted {finding.kind}, saying "{acceptance.reason}".'
    return replace(
        finding,
        kind=Kind.ACCEPTED,
        severity="warn",
        message=f"{preface} {finding.message}",
        next=str(advice),
        advice=(advice,),
    )


def _importance(finding: Finding) -> tuple[bool, int]:
    return finding.severity != "block", list(Kind).index(Kind(finding.kind))
