"""Making the proofs that are due, in one scratch copy. Importing this loads what runs checks."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from failure_lens.integration import Checks
from receipt_core.errors import ReceiptError, describe
from receipt_core.tree.scratch import scratch_folder
from umbrella.proof.commands import find_installer
from umbrella.proof.layouts import Layouts
from umbrella.proof.models import CheckProof, Inconclusive, Permit
from umbrella.proof.replay import Replay
from umbrella.proof.scratch.copy import ScratchCopy
from umbrella.proof.scratch.trials import Bench
from umbrella.proof.tasks import Task
from umbrella.testdiff.changeset import ChangeSet


def prove(
    tasks: Iterable[Task], checks: Checks, changeset: ChangeSet, permit: Permit
) -> Iterator[tuple[Task, CheckProof]]:
    """Yield each task with its proof. Raise `ReceiptError` if the permit's `stop` turns true."""
    with scratch_folder() as folder:
        try:
            copy = ScratchCopy(checks.root, folder)
        except (OSError, ReceiptError) as error:
            doubt = f"no scratch copy could be made: {_explain(error)}"
            yield from ((task, task.empty_proof(doubt)) for task in tasks)
            return
        for task in tasks:
            hazard = _hazard(task, changeset)
            if hazard:
                yield task, task.empty_proof(hazard)
                continue
            inputs = checks.inputs_of(task.check.name, checks.tree.files)
            runner = task.present.runners[0] if task.present.runners else None
            bench = Bench(copy, task.check, runner, permit)
            layouts = Layouts(changeset, task.sides, inputs)
            yield task, _prove_one(task, Replay(task, bench, layouts))


def _hazard(task: Task, changeset: ChangeSet) -> str | None:
    """Say why running the check in a copy could harm the original, if it could."""

    def read_base(path: str) -> bytes | None:
        return changeset.old(path) if path in changeset.changes else changeset.new(path)

    installer = find_installer(task.check, changeset.new) or find_installer(task.check, read_base)
    if installer is None or task.check.sandbox:
        return None
    return (
        f"the check runs `{installer}`, which in a copy would alter the project's own environment. "
        "Install outside the check"
    )


def _prove_one(task: Task, replay: Replay) -> CheckProof:
    if task.needs_base_run:
        with suppress(Inconclusive, OSError):  # the failure then stays the work's own
            replay.run_on_base()
        if not replay.proof.failed_before:
            return replay.proof
    elif task.needs_count:
        with suppress(Inconclusive, OSError):
            replay.count_on_base()
    if not task.needs_replay:
        return replay.proof
    doubt = None
    try:
        if task.runs_tests:
            replay.replay_tests()
        else:
            replay.replay_settings()
    except (Inconclusive, OSError) as error:
        doubt = _explain(error)
    if task.present.runners:
        with suppress(Inconclusive, OSError):  # no test is then named, which claims nothing
            replay.try_new_tests()
    return replay.proof._replace(doubt=doubt)


def _explain(error: Exception) -> str:
    return describe(error) if isinstance(error, OSError) else str(error)
