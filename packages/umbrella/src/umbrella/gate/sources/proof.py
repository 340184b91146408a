"""Facts from the proof of change: stored proofs, and new ones where running is allowed."""

import time
from collections.abc import Sequence
from contextlib import suppress

from receipt_core.errors import ReceiptError
from umbrella.gate.facts import CheckFacts
from umbrella.gate.work import Work
from umbrella.proof.models import CheckProof, Permit
from umbrella.proof.store import ProofStore
from umbrella.proof.tasks import Task, TaskFinder

_TIME_FOR_A_PROOF = 1.5  # times the check's own


def gather(work: Work, checks: Sequence[CheckFacts], permit: Permit | None) -> list[CheckProof]:
    """Return each check's proof, or an empty one where it is due. Only a permit runs anything."""
    store = ProofStore(work.project)
    trusts_store = permit is None or permit.trusts_store
    proofs = []
    due = []
    for facts, task in _tasks(work, checks):
        stored = store.get(task.key) if trusts_store else None
        if stored:
            proofs.append(stored)
        elif permit is None or task.check.name not in permit.checks:
            proofs.append(task.empty_proof())
        elif _fits(facts, permit):
            due.append(task)
        else:
            proofs.append(task.empty_proof("that does not fit in the stop hook's time"))
    if permit and due:
        from umbrella.proof.prover import prove  # noqa: PLC0415 (loads all that runs checks)

        for task, proof in prove(due, work.checks, work.changeset, permit):
            proofs.append(proof)
            with suppress(ReceiptError):  # a store that cannot be written leaves us the verdict
                store.put(task.key, proof)
    return proofs


def _tasks(work: Work, checks: Sequence[CheckFacts]) -> list[tuple[CheckFacts, Task]]:
    if work.rules.policy is None or not work.changes:
        return []
    finder = TaskFinder(work.checks, work.changeset, work.rules.base_policy)
    found = []
    for facts in checks:
        if not _has_whole_result(facts):
            continue
        needs_base_run = facts.status.status == "failed" and not facts.failed_before
        task = finder.task_for(work.rules.policy.checks[facts.status.check], needs_base_run)
        if task:
            found.append((facts, task))
    return found


def _has_whole_result(facts: CheckFacts) -> bool:
    """Tell whether all of the check ran on the present code, and ended in the ordinary way."""
    status = facts.status
    if status.freshness != "fresh" or status.status not in ("passed", "failed"):
        return False
    is_partial = any(run.partial for run in facts.history if run.run_id == status.run_id)
    return not (is_partial or status.hidden_failure)


def _fits(facts: CheckFacts, permit: Permit) -> bool:
    if permit.deadline is None:
        return True
    whole_runs = [run for run in facts.history if not run.partial]
    needed = whole_runs[0].duration_seconds * _TIME_FOR_A_PROOF
    return time.monotonic() + needed < permit.deadline
