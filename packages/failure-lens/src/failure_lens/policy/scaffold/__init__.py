"""Proposing a first policy from what a project already runs."""

from failure_lens.policy.scaffold.models import Proposal, ProposedCheck, SetupCommand
from failure_lens.policy.scaffold.proposal import propose_policy

__all__ = ["Proposal", "ProposedCheck", "SetupCommand", "propose_policy"]
