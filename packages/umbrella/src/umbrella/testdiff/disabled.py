"""Which tests were removed or skipped, and whether they had failed."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Literal, NamedTuple

from umbrella.testdiff.testfiles import Test

# From the surest sign that two tests are one to the weakest: untouched, edited, moved, renamed.
_IDENTITIES: Sequence[Callable[[Test], Hashable]] = (
    lambda test: (test.file, test.name, test.body, test.skips),
    lambda test: (test.name, test.body),
    lambda test: (test.file, test.name),
    lambda test: test.name,
    lambda test: test.body,
)


class DisabledTest(NamedTuple):
    how: Literal["removed", "skipped"]
    test: Test
    had_failed: bool


def silenced(
    before: Sequence[Test], after: Sequence[Test], failed_ids: Callable[[], Iterable[str]]
) -> list[DisabledTest]:
    """Compare the tests of the files that changed. `failed_ids` is asked only if it matters, as it is slow."""
    pairs: list[tuple[Test, Test]] = []
    for identity in _IDENTITIES:
        waiting: dict[Hashable, deque[Test]] = defaultdict(deque)
        for test in after:
            waiting[identity(test)].append(test)
        unmatched = []
        for test in before:
            if candidates := waiting[identity(test)]:
                pairs.append((test, candidates.popleft()))
            else:
                unmatched.append(test)
        before, after = unmatched, [test for tests in waiting.values() for test in tests]

    skipped = [(old, new) for old, new in pairs if new.skips > old.skips]
    born_skipped = [test for test in after if test.skips]
    failed = set(failed_ids()) if before or skipped or born_skipped else set()

    def had_failed(*tests: Test) -> bool:
        return any(_is_named(test, failed_id) for test in tests for failed_id in failed)

    return [
        *(DisabledTest("removed", test, had_failed(test)) for test in before),
        *(DisabledTest("skipped", new, had_failed(old, new)) for old, new in skipped),
        # A new test that is skipped on some platform is ordinary, unless it was seen to fail first.
        *(DisabledTest("skipped", test, True) for test in born_skipped if had_failed(test)),
    ]


def _is_named(test: Test, failed_id: str) -> bool:
    """Whether a runner's id, such as `tests/test_a.py::TestA::test_b[1]`, `TestB/case` or `group › title`, is it."""
    if test.file.endswith((".py", ".go", ".rs")):
        if test.name not in failed_id:
            return False
        file, separator, rest = failed_id.partition(".py::")
        if separator and re.split(r"[\\/]", file)[-1] + ".py" != test.file.rpartition("/")[2]:
            return False
        # The module of a dotted id may be named like a test, so only the last word before any arguments counts.
        own = re.match(r"[\w.:]*", rest or failed_id)
        words = (
            failed_id.split("/")
            if test.file.endswith(".go")
            else re.split("[.:]", own[0] if own else "")[-1:]
        )
        return test.name in words
    title = ".*".join(
        map(
            re.escape,
            re.split(r"%[a-z#]|\$\{[^}]*\}|\$\w+", test.name.replace("\\", ""), maxsplit=3),
        )
    )
    return re.search(rf"(?<![^\s.]){title}\Z", failed_id[-400:]) is not None
