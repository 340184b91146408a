"""Which runs are worth keeping."""

from collections.abc import Collection, Sequence

from failure_lens.runs.records import CheckRecord, RunRecord

KEPT_RUNS = 50
KEPT_BASES = 100


def expired_runs(
    runs: Sequence[RunRecord], records: Sequence[CheckRecord], bases: Collection[tuple[str, str]]
) -> set[str]:
    """Return the ids of the runs to delete. Runs and records come the latest first.

    `bases` pairs a check's name with the digest of its inputs, for each state of the project that
    later work may be compared with.
    """
    # Partial runs are counted apart, so that trying one test many times pushes out no whole run.
    partial_ids = {record.run_id for record in records if record.partial}
    whole = [run.id for run in runs if run.id not in partial_ids]
    partial = [run.id for run in runs if run.id in partial_ids]
    expired = {*whole[KEPT_RUNS:], *partial[KEPT_RUNS:]}

    latest: dict[tuple[str, ...], str] = {}
    for record in records:
        if record.partial:
            if record.has_failed_tests:
                latest.setdefault((record.check, "partial failure"), record.run_id)
            continue
        latest.setdefault((record.check, "result"), record.run_id)
        if record.status == "passed":
            latest.setdefault((record.check, "pass"), record.run_id)
        if record.status == "failed" and (record.check, record.inputs_digest) in bases:
            latest.setdefault((record.check, "failure on", record.inputs_digest), record.run_id)

    running = {run.id for run in runs if run.state == "running"}
    return expired - set(latest.values()) - running
