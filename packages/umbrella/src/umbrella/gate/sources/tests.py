"""Facts about the tests that the work removed or skipped."""

from umbrella.gate.work import Work
from umbrella.testdiff.disabled import DisabledTest, silenced
from umbrella.testdiff.testfiles import Test, find_tests, is_test_file


def find_disabled(work: Work) -> list[DisabledTest]:
    """Compare the tests of the files that changed with those that the base had there."""
    paths = [change.path for change in work.changes if is_test_file(change.path)]
    if not paths or work.base is None:
        return []
    sources = work.read_before(paths)
    before = []
    after = []
    for path in paths:
        if path in work.base.stored_tests:
            before += [Test(*row) for row in work.base.stored_tests[path]]
        elif path in sources:
            before += find_tests(path, sources[path])
        after += find_tests(path, work.read_now(path))
    return silenced(before, after, work.checks.failed_tests)
