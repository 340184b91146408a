"""Running a check in a copy of the project. Nothing is stored."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from failure_lens.execution.attempt import Attempt
from failure_lens.execution.selection import Selection
from failure_lens.execution.toolchain import managers, venvs
from failure_lens.execution.toolchain.plan import Plan
from failure_lens.output.models import FailedTest
from failure_lens.runners.base import CannotSelect
from failure_lens.runs.launch import Launch, Stop
from failure_lens.runs.policy import Check
from failure_lens.runs.results import Result
from failure_lens.runs.sandbox import Scratch, launcher_for

# The copy has the packages that are installed now. These tools would fetch them again.
_NO_SYNCING = {
    "npm_config_verify_deps_before_run": "false",
    "pnpm_config_verify_deps_before_run": "false",
}
_ASKING_SECONDS = 60


def plan_for_copy(check: Check, project: Path, stop: Stop) -> Plan:
    """Plan a check such that its command names its environment, which a copy can then replace."""
    plan = Plan(check, project)
    variables = dict(plan.launch.env) | _NO_SYNCING | _naming_environment(plan, stop)
    plan.launch = plan.launch._replace(env=variables)
    return plan


def run_in(
    folder: Path,
    plan: Plan,
    launch: Launch,
    *,
    tests: Sequence[str | FailedTest],
    known_runner: str | None,
    seconds: float | None,
    stop: Stop,
    scratch: Scratch,
) -> Result:
    """Run `launch`, the plan's command as it is aimed at `folder`, a copy of the project.

    `tests` are names or files. If they cannot be selected, the whole check runs, and the outcome's
    `selected` is false. `seconds` shortens the check's timeout.
    """
    check = plan.check
    selection = None
    if tests:
        with suppress(CannotSelect):
            selection = Selection(check, folder, tests, known_runner)

    timeout = check.timeout_seconds if seconds is None else min(seconds, check.timeout_seconds)
    launcher = launcher_for(check, folder, plan.root, scratch)
    return Attempt(plan, launch, folder, selection=selection).run(launcher, timeout, stop)


def _naming_environment(plan: Plan, stop: Stop) -> dict[str, str]:
    """Return the variables that tell a manager which environment to use, as it is."""
    if plan.manager is managers.HATCH:
        return {}  # it builds a new one
    if plan.manager and plan.manager is not managers.UV:
        launcher = launcher_for(plan.check, plan.root, plan.root, scratch=None)
        plan.managed = managers.ask(plan.manager, plan.launch, launcher, _ASKING_SECONDS, stop)
        pythons = plan.managed.interpreters if plan.managed else ()
        venv = venvs.venv_of(pythons[0]) if pythons else None
        return {"VIRTUAL_ENV": str(venv)} if venv else {}

    # This also reaches a `uv run` inside a script or a Makefile.
    has_environment = plan.own_venv or "UV_PROJECT_ENVIRONMENT" in plan.launch.env
    return {"UV_NO_SYNC": "1"} if has_environment and "--isolated" not in plan.launch.argv else {}
