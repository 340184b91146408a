"""Running a list of checks and writing down what each ran on."""

import os
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from failure_lens.diagnostics.analyze import analyze
from failure_lens.execution import runner
from failure_lens.logs.capture import clean_text, condense
from failure_lens.policy.inputs import Inputs
from failure_lens.policy.parsing import Check, Policy
from failure_lens.runs import environment
from failure_lens.runs.checkout import Checkout
from failure_lens.runs.records import CheckRecord, RunRecord
from receipt_core.budget import to_json
from receipt_core.digest import digest
from receipt_core.git import GitError
from receipt_core.redact import secret_values
from receipt_core.tree import Snapshot, changes
from receipt_core.tree.commit import Commit, head

MAX_REPORT_BYTES = 20_000_000
_MOST_REWRITTEN = 1000


def execute(
    checkout: Checkout,
    policy: Policy,
    checks: Sequence[Check],
    stop: Callable[[], bool],
    on_check: Callable[[str, str], None],
) -> str:
    """Returns the run's id. `on_check` is given that id and each check's name as it starts."""
    with checkout.lock.held():
        tree = checkout.tree(policy.checks.values())
        now = datetime.now(UTC).isoformat(timespec="microseconds")
        run = RunRecord(
            str(uuid.uuid4()), "running", now, [check.name for check in checks], tree.digest
        )
        checkout.store.begin_run(run, tree)
        statuses = []
        for check in checks:
            if stop():
                break
            on_check(run.id, check.name)
            record, tree = _run_check(checkout, policy, check, run, tree, stop)
            statuses.append(record.status)
        is_whole = len(statuses) == len(checks) and "interrupted" not in statuses
        if is_whole:
            _keep_head(checkout, policy, tree)
        checkout.store.end_run(run.id, "completed" if is_whole else "interrupted")
    return run.id


def _run_check(
    checkout: Checkout,
    policy: Policy,
    check: Check,
    run: RunRecord,
    before: Snapshot,
    stop: Callable[[], bool],
) -> tuple[CheckRecord, Snapshot]:
    root, store = checkout.root, checkout.store
    launch, inputs = environment.prepare(check, root), Inputs(check, policy, before.links)
    clean = partial(clean_text, root=root, secrets=secret_values(launch.env))
    setting = environment.record(check, launch, root, store.salt())
    files, keys = inputs.digest(before.files), check.key_digests()
    record = CheckRecord(
        run_id=run.id,
        check=check.name,
        created_at=run.created_at,
        argv=[*map(clean, check.argv)],
        policy=keys,
        tree=before.digest,
        inputs=files,
        environment="",
        setting=digest(to_json([files, keys, environment.identity(setting)])),
        problems=inputs.obscured(before.problems),
    )
    record = store.begin_check(record, before, setting)
    reports = {root / path: _stamp(root / path) for path in check.report_paths()}

    done = runner.execute(
        launch.argv,
        cwd=launch.cwd,
        env=launch.env,
        timeout=check.timeout_seconds,
        root=root,
        stop=stop,
    )

    after = checkout.tree(policy.checks.values())
    rewritten = (
        [] if after.digest == before.digest else inputs.changed(changes(before.files, after.files))
    )
    report = next(
        (_read(path) for path, was in reports.items() if _stamp(path) not in (was, None)), None
    )
    analysis = analyze(
        done.log, done.exit_code, root=root, cwd=check.cwd, report=report, clean=clean
    )
    if done.status == "timeout":
        ending = f"The check was ended after its timeout of {check.timeout_seconds} s."
        analysis = replace(analysis, tail="\n".join(filter(None, [analysis.tail, ending])))
    log = condense(done.log, (item.line for item in analysis.diagnostics if item.line))
    record = record._replace(
        status=done.status,
        exit_code=done.exit_code,
        duration_seconds=done.duration_seconds,
        rewritten=tuple(change.path for change in rewritten[:_MOST_REWRITTEN]),
        problems=list(dict.fromkeys([*record.problems, *inputs.obscured(after.problems)])),
        tests=analysis.tests,
        log_truncated=log.truncated,
        stored_log_lines=len(log.lines),
        stored_log_characters=sum(map(len, log.lines)) + len(log.lines),
    )
    store.end_check(record, analysis, log)
    return record, after


def _stamp(path: Path) -> tuple[int, ...] | None:
    """Differs once the file has been written again, even with the same content."""
    try:
        status = path.stat()
    except OSError:
        return None
    return (
        (status.st_mtime_ns, status.st_ctime_ns, status.st_ino, status.st_size)
        if path.is_file()
        else None
    )


def _read(report: Path) -> bytes | None:
    with suppress(OSError):
        if os.path.getsize(report) <= MAX_REPORT_BYTES:
            return report.read_bytes()
    return None


def _keep_head(checkout: Checkout, policy: Policy, tree: Snapshot) -> None:
    """Any commit may become the base of later work, and a failure there is then worth having."""
    if any(record.status == "failed" for record in checkout.store.records()):
        with suppress(GitError):
            commit = head(checkout.root)
            if commit and not checkout.store.has_base(label := f"{commit} {digest(policy.text)}"):
                checkout.keep_runs_on(
                    policy, Commit(checkout.root, commit).manifest(tree.files), label
                )
