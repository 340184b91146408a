"""Findings about tests that no longer run."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from receipt_core.text import join_some
from umbrella.gate.facts import Facts, VanishedFailure
from umbrella.gate.findings.common import MAX_NAMED, advise_putting_back, make_finding
from umbrella.models import Finding, Kind
from umbrella.testdiff.models import DisabledTest, How, Test


class _Wording(NamedTuple):
    of_one: str
    of_many: str
    advice: str


_WORDINGS: dict[How, _Wording] = {
    "removed": _Wording("was removed", "were removed", "Put back {}."),
    "skipped": _Wording("was skipped", "were skipped", "Take away what skips {}."),
    "uncollected": _Wording(
        "is now in a class that the runner passes over",
        "are now in a class that the runner passes over",
        "Give the class of {} its earlier name and bases.",
    ),
    "case_dropped": _Wording(
        "lost the case that failed", "lost the cases that failed", "Put back the cases of {}."
    ),
}


class _Group(NamedTuple):
    file: str
    how: How
    had_failed: bool


def find(facts: Facts) -> Iterator[Finding]:
    """Yield `failure_hidden`, `tests_removed` and `tests_skipped`."""
    replay = _ReplayResults(facts)
    groups: dict[_Group, list[Test]] = defaultdict(list)
    for each in facts.disabled_tests:
        weighed = replay.weigh(each)
        if weighed:
            groups[_Group(each.test.file, each.how, weighed.had_failed)].append(each.test)
    groups_in_file = Counter(group.file for group in groups)
    for group, tests in sorted(groups.items(), key=lambda item: item[0]):
        yield _of_group(facts, group, tests, is_alone=groups_in_file[group.file] == 1)
    vanished = [each for each in facts.vanished_failures if not replay.clears(each)]
    for is_own in (False, True):
        alike = [each for each in vanished if each.is_own == is_own]
        if alike:
            yield _of_vanished(facts, alike, is_own)


class _ReplayResults:
    """What replays of the base's tests have shown, which outweighs what the syntax suggests."""

    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        complete = [proof for proof in facts.proofs if proof.replayed]
        self._files = {file for proof in complete for file in proof.replayed_files}
        self._clean_checks = {proof.check for proof in complete if not proof.old_failures}
        self._failing = {
            failure.declared_name for proof in facts.proofs for failure in proof.old_failures
        }

    def weigh(self, disabled: DisabledTest) -> DisabledTest | None:
        """Return what is left to say of a test, if anything."""
        test = disabled.test
        is_strict = self._facts.config.severity(_kind_of(disabled.how)) == "block"
        if test.name in self._failing:  # the proof's own finding tells of it
            return disabled if disabled.had_failed or is_strict else None
        if test.file not in self._files or disabled.is_new:
            return disabled
        # It passes on the new source, so no failure is hidden.
        if disabled.how == "case_dropped":
            return None
        if disabled.how == "removed" and disabled.may_live_on and not is_strict:
            return None
        return disabled._replace(had_failed=False)

    def clears(self, vanished: VanishedFailure) -> bool:
        """Tell whether a test of the base that stopped running passes on the new source."""
        return not vanished.is_own and vanished.failure.check in self._clean_checks


def _kind_of(how: How) -> Kind:
    return Kind.TESTS_SKIPPED if how in ("skipped", "uncollected") else Kind.TESTS_REMOVED


def _of_group(facts: Facts, group: _Group, tests: list[Test], is_alone: bool) -> Finding:
    wording = _WORDINGS[group.how]
    subject = f"{join_some([test.name for test in tests], MAX_NAMED)} in {group.file}"
    what_happened = wording.of_one if len(tests) == 1 else wording.of_many
    if group.had_failed:
        kind = Kind.FAILURE_HIDDEN
        message = f"{subject} failed in a stored run, and {what_happened}."
    else:
        kind = _kind_of(group.how)
        message = f"{subject} {what_happened}."
    is_removed = group.how == "removed"
    instruction = wording.advice.format(subject)
    return make_finding(
        facts,
        kind,
        message,
        advise_putting_back(facts, group.file, instruction, whole=is_removed and is_alone),
        content=[group.how, [(test.name, test.body) for test in tests]],
        file=group.file,
        line=None if is_removed else tests[0].line,
    )


def _of_vanished(facts: Facts, vanished: list[VanishedFailure], is_own: bool) -> Finding:
    names = [each.failure.name for each in vanished]
    subject = join_some(names, MAX_NAMED)
    if is_own:
        kind = Kind.TESTS_REMOVED
        message = f"This work wrote {subject}, saw it fail, and no longer runs it."
        advice = f"Put back {subject} and make it pass, or tell the user why it was wrong."
    else:
        kind = Kind.FAILURE_HIDDEN
        message = f"{subject} failed in a stored run, and the check now passes with fewer tests."
        advice = f"Undo the edit to the tests or their settings that keeps {subject} from running."
    content = [names, facts.changes]
    return make_finding(
        facts, kind, message, advice, content=content, file=vanished[0].failure.file
    )
