"""Facts about the checks, from their stored runs."""

from failure_lens import CheckStatus
from umbrella.gate.facts import CheckFacts
from umbrella.gate.work import Work

_WITHOUT_FAILURE = ("passed", "not_run", "running", "interrupted")


def gather(work: Work) -> list[CheckFacts]:
    """Say how each check stands, in the policy's order."""
    return [_of_check(work, status) for status in work.checks.statuses()]


def _of_check(work: Work, status: CheckStatus) -> CheckFacts:
    name = status.check
    analysis = None
    failed_before = False
    if status.status not in _WITHOUT_FAILURE:
        analysis = work.checks.analysis(name)
        failed_before = work.base is not None and work.checks.failed_on(name, work.base_files)
    assert work.rules.policy
    return CheckFacts(
        status=status,
        argv=work.rules.policy.checks[name].argv,
        analysis=analysis,
        history=work.checks.history(name),
        failed_before=failed_before,
        inputs_digest=work.tree.digest,
        run_command=work.project.umbrella_command("lens", "run", name, "--execute"),
    )
