"""Findings from the proof of change."""

from collections import defaultdict
from collections.abc import Iterator

from receipt_core.budget import clip
from receipt_core.text import join_some, plural
from umbrella.gate.facts import Facts
from umbrella.gate.findings.common import MAX_NAMED, make_finding
from umbrella.models import Finding, Kind, Proof
from umbrella.proof.models import CheckProof, Judgement, OldFailure

_MAX_FINDINGS = 10  # for each check and judgement; the last one stands for all the rest
_MAX_LISTED = 100  # tests that fail without the change
_MEANINGS: dict[Judgement, str] = {
    "weakened": "The tests or their settings were changed to let that pass.",
    "changed": "The new tests expect the new behaviour, and fail on the base's source.",
    "dropped": "It passed on the base, and the change deletes it.",
}


def find(facts: Facts) -> Iterator[Finding]:
    """Yield `tests_weakened`, `behaviour_changed`, `not_replayed`, and what runs made suspect."""
    for proof in facts.proofs:
        for failures in _grouped(proof.old_failures):
            yield _of_old_failures(facts, proof, failures)
        if proof.doubt:
            yield _not_replayed(facts, proof)
        if proof.passes_without_change:
            yield _idle_regression_tests(facts, proof)
        if proof.tests_lost and not proof.old_failures:
            yield _tests_lost(facts, proof)


def summarize(facts: Facts) -> Proof:
    """Sum up the proofs of all checks."""
    needed = [proof for proof in facts.proofs if proof.test_side_files]
    names = [name for proof in facts.proofs for name in proof.fails_without_change]
    return Proof(
        replayed=bool(needed) and all(proof.replayed for proof in needed),
        fails_without_change=tuple(dict.fromkeys(names))[:_MAX_LISTED],
    )


def awaiting_replay(facts: Facts) -> tuple[str, ...]:
    """Name the checks that need a replay, where none has been tried."""
    needed = [proof for proof in facts.proofs if proof.test_side_files]
    return tuple(proof.check for proof in needed if not proof.replayed and not proof.doubt)


def verified(facts: Facts) -> Iterator[str]:
    """Yield a line for each replay that passed, and for the tests that need the change."""
    for proof in facts.proofs:
        if proof.replayed and not proof.old_failures and not proof.failed_before:
            yield f"the base's tests and settings pass on the new code too (check: {proof.check})"
        if proof.fails_without_change:
            names = join_some(proof.fails_without_change, MAX_NAMED)
            if len(proof.fails_without_change) == 1:
                yield f"{names} fails without the change, and passes with it"
            else:
                yield f"{names} fail without the change, and pass with it"


def _grouped(failures: tuple[OldFailure, ...]) -> Iterator[list[OldFailure]]:
    """Put the cases of each test together. Those that are explained are no finding."""
    for judgement in _MEANINGS:
        by_test: dict[object, list[OldFailure]] = defaultdict(list)
        for failure in failures:
            if failure.judgement == judgement:
                by_test[failure.file, failure.declared_name or failure.test].append(failure)
        groups = list(by_test.values())
        yield from groups[: _MAX_FINDINGS - 1]
        rest = [failure for group in groups[_MAX_FINDINGS - 1 :] for failure in group]
        if rest:
            yield rest


def _of_old_failures(facts: Facts, proof: CheckProof, failures: list[OldFailure]) -> Finding:
    first = failures[0]
    names = [failure.test for failure in failures if failure.test]
    if names:
        subject = f"The base's test {join_some(names, MAX_NAMED)}"
    else:
        subject = f"With the base's tests and settings, the check {proof.check}"
    meaning = _MEANINGS[first.judgement]
    if first.judgement == "weakened" and first.failed_on_base:
        meaning = "It failed on the base too. The test or its settings changed instead of the code."
    if first.judgement == "weakened":
        kind = Kind.TESTS_WEAKENED
        files = join_some(proof.test_side_files, MAX_NAMED)
        advice = (
            f"Make the source pass it, and undo what was loosened in {files}. "
            "If it was wrong, tell the user: a person can accept this finding."
        )
    else:
        kind = Kind.BEHAVIOUR_CHANGED
        advice = "Tell the user what now behaves differently, or undo that if it was not asked for."
    return make_finding(
        facts,
        kind,
        f"{subject} fails on the new source: {clip(first.message, 250).rstrip('.')}. {meaning}",
        advice,
        content=[names, _content(facts, proof)],
        check=proof.check,
        file=first.file,
        line=first.line,
    )


def _not_replayed(facts: Facts, proof: CheckProof) -> Finding:
    reason = (proof.doubt or "").rstrip(".")
    files = join_some(proof.test_side_files, MAX_NAMED)
    return make_finding(
        facts,
        Kind.NOT_REPLAYED,
        f"The base's tests and settings for {proof.check} could not be replayed: {reason}.",
        f"Have a person read the change to {files}.",
        content=_content(facts, proof),
        check=proof.check,
    )


def _idle_regression_tests(facts: Facts, proof: CheckProof) -> Finding:
    names = join_some(proof.passes_without_change, MAX_NAMED)
    return make_finding(
        facts,
        Kind.SUSPECT_CHANGE,
        f"{names} is named as the test of a bug, but no new test fails without the change.",
        "Write a test that fails on the base's source, and see whether the bug is really fixed.",
        content=[proof.passes_without_change, _content(facts, proof)],
        check=proof.check,
        file=proof.passes_without_change[0].partition("::")[0],
    )


def _tests_lost(facts: Facts, proof: CheckProof) -> Finding:
    fewer = f"{proof.check} runs {plural(proof.tests_lost, 'test')} fewer"
    if proof.test_side_files:
        kind = Kind.TESTS_SKIPPED
        message = f"{fewer} than with the base's settings, though no test file changed."
        advice = f"Undo what leaves them out in {join_some(proof.test_side_files, MAX_NAMED)}."
    else:
        kind = Kind.TESTS_WEAKENED
        message = f"{fewer} than on the base, since the source now ends or skips them."
        advice = "Take out the new exit or skip, so that the tests run to their end."
    content = _content(facts, proof)
    return make_finding(facts, kind, message, advice, content=content, check=proof.check)


def _content(facts: Facts, proof: CheckProof) -> object:
    """Bind a finding to the whole of the work that the check depends on."""
    paths = set(proof.changed_files)
    return [change for change in facts.changes if change.path in paths]
