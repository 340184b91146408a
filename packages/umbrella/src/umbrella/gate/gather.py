"""Asking each source for the facts of a verdict. One that fails leaves the others to count."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from evidence_ledger import integration as ledger
from receipt_core.errors import ReceiptError, describe
from umbrella.gate.execution import Execution
from umbrella.gate.facts import EarlierVersion, Facts, Source, SourceError
from umbrella.gate.sources import checks, earlier, proof, reading
from umbrella.gate.work import Work
from umbrella.proof.signs import find_signs

if TYPE_CHECKING:
    from evidence_ledger import Entry

_MAX_LOCATED = 40  # files; git is asked about each, and no one reads more advice than this


def gather(work: Work, execution: Execution) -> Facts:
    """Collect the facts about the work. Only a proof that has a permit executes anything."""
    facts = Facts(work.rules.config, work.rules.errors)
    facts.policy_changes = work.rules.changes
    facts.all_checks_ran = execution.only_run is not None
    facts.rewritten = execution.rewritten
    with noting_failure("files", facts.errors):
        facts.changes = work.changes
    with noting_failure("checks", facts.errors):
        facts.checks = checks.gather(work)
        facts.touched_checks = work.touched_checks()
    with noting_failure("tests", facts.errors):
        _add_lost_tests(work, facts)
    with noting_failure("tests", facts.errors):
        facts.signs = find_signs(work.changeset, work.tree) if facts.changes else []
    with noting_failure("proof", facts.errors):
        facts.proofs = proof.gather(work, facts.checks, execution.permit)
        facts.checks = checks.with_base_runs(facts.checks, facts.proofs)
    with noting_failure("files", facts.errors):
        facts.earlier_versions = _earlier_versions(work, facts)
    with noting_failure("reading", facts.errors):
        facts.readings = reading.gather(work.project, facts.config.pins)
    with noting_failure("ledger", facts.errors):
        facts.entries = _unsettled_entries(work)
    return facts


@contextmanager
def noting_failure(source: Source, errors: list[SourceError]) -> Iterator[None]:
    """Turn any error in the block into a fact. Even a bug of ours must not open the gate."""
    try:
        yield
    except Exception as error:
        message = _explain(error)
        is_known = any(earlier.message == message for earlier in errors)
        if not is_known:
            errors.append(SourceError(source, message))


def _explain(error: Exception) -> str:
    if isinstance(error, ReceiptError):
        return str(error)
    if isinstance(error, OSError):
        return f"{describe(error)}."
    return f"This is a fault in Receipts or in its stored data: {error!r}."


def _add_lost_tests(work: Work, facts: Facts) -> None:
    has_failed = any(run.status == "failed" for check in facts.checks for run in check.history)
    if not has_failed and not work.changeset.test_paths:
        return
    from umbrella.gate.sources import tests  # noqa: PLC0415 (most stops have no need of it)

    facts.disabled_tests = tests.disabled_tests(work, facts.checks)
    facts.vanished_failures = tests.vanished_failures(work, facts.checks, facts.disabled_tests)


def _earlier_versions(work: Work, facts: Facts) -> dict[str, EarlierVersion]:
    paths = {change.file for change in facts.policy_changes}
    paths.update(disabled.test.file for disabled in facts.disabled_tests)
    return {path: earlier.locate(work, path) for path in sorted(paths)[:_MAX_LOCATED]}


def _unsettled_entries(work: Work) -> "list[Entry]":
    if not ledger.exists():
        return []
    from umbrella.project import compose  # noqa: PLC0415 (slow, and often there is no ledger)

    return compose.ledger(work.project).unsettled()
