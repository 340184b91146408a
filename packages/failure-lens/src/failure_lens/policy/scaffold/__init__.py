"""Proposing a first policy from what a project already runs."""

import tomllib
from pathlib import Path

from failure_lens.policy.scaffold.models import Proposal, ProposedCheck, SetupCommand
from failure_lens.policy.scaffold.proposal import propose

__all__ = ["Proposal", "ProposedCheck", "SetupCommand", "propose_policy"]


def propose_policy(root: Path) -> Proposal:
    """Propose a policy from the project's own files. Nothing is run or written."""
    text = propose(root)
    checks = []
    for name, table in tomllib.loads(text).get("checks", {}).items():
        checks.append(ProposedCheck(name, tuple(table["argv"]), table.get("cwd", ".")))
    if not checks:
        return Proposal((), text, ("No checks were recognised, so nothing is checked yet.",))
    return Proposal(tuple(checks), text)
