"""Running checks one after another, and recording each."""

import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from failure_lens.execution import recording
from failure_lens.execution.choosing import Task, tasks_in_time
from failure_lens.execution.reaching import Reaching
from failure_lens.execution.toolchain import managers, node
from failure_lens.execution.toolchain.plan import Plan
from failure_lens.runs import sandbox
from failure_lens.runs.checkout import Checkout
from failure_lens.runs.checks import Checks
from failure_lens.runs.launch import Launcher, Stop, never
from failure_lens.runs.policy import Policy
from failure_lens.runs.results import Result, Status
from receipt_core import console
from receipt_core.tree import Change, changes

OnCheck = Callable[[str, str], None]  # is given the run's id and a check's name, as that starts

_MAX_REWRITTEN = 1000
_LOCK_FILES = ("Cargo.lock", "Gemfile.lock", "uv.lock", "pnpm-lock.yaml", "bun.lock")
_INSTALL_SECONDS = 600  # for a manager to install the project's dependencies before a check


def run_tasks(
    checkout: Checkout, policy: Policy, tasks: Sequence[Task], stop: Stop, on_check: OnCheck
) -> str | None:
    """Run and record the tasks in order, until `stop` turns true. Return the run's id, if any."""
    if not tasks:
        return None
    with checkout.lock.held():
        run = _ActiveRun(checkout, policy, [task.check.name for task in tasks], stop)
        finished = 0
        for task in tasks:
            if stop():
                break
            on_check(run.id, task.check.name)
            finished += run.execute(task) != "interrupted"
        run.end(is_complete=finished == len(tasks))
    return run.id


def run_checks(
    root: Path,
    policy: Policy,
    names: Iterable[str],
    *,
    seconds: float | None = None,
    stop: Stop = never,
    on_check: OnCheck = lambda run_id, check: None,
) -> str | None:
    """Run and record checks of exactly this policy, or raise `RunActive`.

    With `seconds`, the quickest go first, and of those that took too long last time only the
    tests that reach the change are run, if they fit.
    A check that is cut short is recorded as interrupted, which is no failure.
    """
    checks = list(map(policy.check, names))
    if seconds is None:
        return run_tasks(Checkout(root), policy, list(map(Task, checks)), stop, on_check)
    tasks = tasks_in_time(Checks(root, policy), checks, seconds)
    deadline = time.monotonic() + seconds

    def stop_or_late() -> bool:
        return stop() or time.monotonic() >= deadline

    return run_tasks(Checkout(root), policy, tasks, stop_or_late, on_check)


def announce(run_id: str, check: str) -> None:
    """Name the check that is starting. Pass this as `on_check`."""
    if sys.stderr.isatty():
        console.warn(f"Running {check}…")


def _is_new_lock_file(change: Change) -> bool:
    return change.before is None and change.path.rpartition("/")[2] in _LOCK_FILES


class _ActiveRun:
    """A run that has begun. Its caller holds the project's lock."""

    def __init__(
        self, checkout: Checkout, policy: Policy, names: Sequence[str], stop: Stop
    ) -> None:
        self._checkout = checkout
        self._policy = policy
        self._stop = stop
        self._tree = checkout.tree(policy.checks.values())
        self._record = recording.new_run(names, self._tree)
        self.id = self._record.id
        checkout.store.begin_run(self._record, self._tree)

    def execute(self, task: Task) -> Status:
        check = task.check
        root = self._checkout.root
        store = self._checkout.store
        launcher = sandbox.launcher_for(check, root, root, scratch=None)
        is_sandboxed = check.sandbox or sandbox.is_confined()
        unguarded = sandbox.absent_settings(root) if is_sandboxed else set()
        plan = Plan(check, root)
        self._let_install(plan, launcher)

        conditions = recording.Conditions(self._checkout, self._policy, plan, self._tree)
        reaching = Reaching(self._checkout, plan, conditions, launcher, self._stop)
        argv = [reaching.clean(word) for word in (task.selection or check).argv]

        def save(result: Result) -> Result:
            stamped = conditions.stamp(result, self._record, argv)
            store.save(stamped, conditions.tree, conditions.environment)
            return stamped

        save(Result(check=check.name, selected=bool(task.selection or task.order)))
        with store.restored_if_deleted():
            result = reaching.run(task.selection, task.order)
        self._checkout.lock.renew()

        self._take_snapshot()
        result = self._with_changes_during_run(result, conditions)
        # Nobody can tell whether the check or the user made them, so they stay and are named.
        appeared = sorted(unguarded - sandbox.absent_settings(root))
        rewritten = tuple(dict.fromkeys([*appeared, *result.rewritten]))
        result = replace(result, rewritten=rewritten, confined=is_sandboxed and not check.sandbox)
        reaching.keep_map(save(result))
        return result.status

    def end(self, is_complete: bool) -> None:
        if is_complete:
            recording.keep_failures_on_head(self._checkout, self._policy, self._tree)
        self._checkout.store.end_run(self.id, "completed" if is_complete else "interrupted")

    def _let_install(self, plan: Plan, launcher: Launcher) -> None:
        """Let a tool that installs on demand do so now, or the run would be stale at once."""
        if plan.manager:
            plan.managed = managers.ask(
                plan.manager, plan.launch, launcher, _INSTALL_SECONDS, self._stop
            )
        elif node.may_install_first(plan.launch.argv, plan.folders):
            nothing = plan.launch._replace(argv=(plan.launch.argv[0], "exec", "node", "--version"))
            launcher.run(nothing, lambda output: None, _INSTALL_SECONDS, self._stop)
        else:
            return
        self._take_snapshot()  # installing may have written a lock file or an egg-info

    def _take_snapshot(self) -> None:
        self._tree = self._checkout.tree(self._policy.checks.values())

    def _with_changes_during_run(self, result: Result, before: recording.Conditions) -> Result:
        if self._tree.digest == before.tree.digest and self._tree.complete:
            return result
        # Reports are known by their content, so they are looked at anew.
        inputs = self._checkout.inputs(self._policy, before.tree.links)[result.check]
        rewritten = inputs.changed(changes(before.tree.files, self._tree.files))
        if rewritten and all(map(_is_new_lock_file, rewritten)):
            # The tool wrote it before it ran anything, so it is part of what was checked.
            before.set_tree(self._tree)
            return result
        return replace(
            result,
            rewritten=tuple(change.path for change in rewritten[:_MAX_REWRITTEN]),
            problems=(*result.problems, *inputs.doubts(self._tree)),
        )
