"""Facts about the checks, from their stored runs."""

from collections.abc import Sequence

from failure_lens import CheckStatus
from umbrella.gate.facts import CheckFacts
from umbrella.gate.work import Work
from umbrella.proof.models import CheckProof

_WITHOUT_FAILURE = ("passed", "not_run", "running", "interrupted")


def gather(work: Work) -> list[CheckFacts]:
    """Say how each check stands, in the policy's order."""
    return [_of_check(work, status) for status in work.checks.statuses()]


def with_base_runs(checks: Sequence[CheckFacts], proofs: Sequence[CheckProof]) -> list[CheckFacts]:
    """Mark the checks that were seen to fail on a copy of the base as they do now."""
    names = {proof.check for proof in proofs if proof.failed_before}
    return [
        check._replace(failed_before=True) if check.status.check in names else check
        for check in checks
    ]


def _of_check(work: Work, status: CheckStatus) -> CheckFacts:
    name = status.check
    analysis = None
    failed_before = False
    if status.status not in _WITHOUT_FAILURE:
        analysis = work.checks.analysis(name)
        failed_before = work.base is not None and work.checks.failed_on(name, work.base_files)
    history = work.checks.history(name)
    # Working the digest out takes a pass over all files, and a fresh run has it already.
    if status.ok:
        inputs_digest = next(run.inputs_digest for run in history if run.run_id == status.run_id)
    else:
        inputs_digest = work.checks.inputs_digest(name)
    assert work.rules.policy
    return CheckFacts(
        status=status,
        argv=work.rules.policy.checks[name].argv,
        analysis=analysis,
        history=history,
        failed_before=failed_before,
        inputs_digest=inputs_digest,
        run_command=work.project.umbrella_command("run", name),
    )
