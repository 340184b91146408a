"""Telling the report files that checks write, which are no inputs, from the project's own files."""

import re
from collections.abc import Iterable
from pathlib import Path

from failure_lens.policy.models import Check
from receipt_core.git import GitError, git
from receipt_core.globs import GlobSet

_REPORT_SUFFIXES = (".xml", ".sarif")
_REPORT_START = (
    rb"<testsuites?[\s/>]|sarif-(?:schema-)?2\."
    rb'|"runs"\s*:\s*\[\s*\{\s*"(?:tool|results|invocations|artifacts)"'
)
_START_BYTES = 4096


class Reports:
    """The reports of a policy's checks.

    A check must not go stale because it, or another, wrote a report. But a name in the policy is
    not enough to make a file one, or `report = "config.json"` would hide every edit to that file.
    """

    def __init__(self, root: Path, checks: Iterable[Check]) -> None:
        self._root = root
        self._anywhere = GlobSet(f"/{path}" for check in checks for path in check.report_paths())
        self._known: dict[tuple[str, str], bool] = {}

    def includes(self, path: str, asker: Check) -> bool:
        """Tell whether a file is a report, and so no input of the check `asker`."""
        if not self._anywhere.matches(path):
            return False
        key = (path, asker.name)
        if key not in self._known:
            self._known[key] = self._is_report(path, asker)
        return self._known[key]

    def _is_report(self, path: str, asker: Check) -> bool:
        if self._reads_as_report(path):
            return True
        # A report that was cut short, or has been deleted, is known only by its name.
        is_named_so = path.endswith(_REPORT_SUFFIXES) or path in asker.report_paths()
        return is_named_so and not self._is_tracked(path)

    def _reads_as_report(self, path: str) -> bool:
        file = self._root / path
        try:
            if not file.is_file():
                return False
            with file.open("rb") as stream:
                start = stream.read(_START_BYTES).removeprefix(b"\xef\xbb\xbf").lstrip()
        except OSError:
            return False
        return start.startswith((b"<", b"{")) and bool(re.search(_REPORT_START, start))

    def _is_tracked(self, path: str) -> bool:
        try:
            return bool(git(self._root, "ls-files", "--", f":(literal){path}"))
        except GitError:
            return False
