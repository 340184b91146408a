"""Which of a tree's files a check depends on."""

import posixpath
import re
from collections.abc import Iterable, Mapping

from failure_lens.policy.parsing import POLICY_NAMES, Check, Policy
from receipt_core.digest import digest
from receipt_core.tree import Change, Problem, globs
from receipt_core.tree.manifest import IGNORED, LINK

# Python rewrites these as it runs. They count for nothing even if `git add -A` has swept them in.
_BYTECODE = r"(?:^|/)__pycache__/[^/]+\.(?:cpython-|pypy)\d[^/]*\.pyc$"


def named_paths(checks: Iterable[Check]) -> list[str]:
    """The inputs that are exact paths, and so count even if git ignores them."""
    exact = (
        glob
        for check in checks
        for glob in check.inputs
        if not glob.startswith("!") and not globs.is_glob(glob)
    )
    return [path for glob in exact if (path := posixpath.normpath(glob.lstrip("/"))) != "."]


class Inputs:
    """`links` are the tree's symbolic links: what an input points at is an input too."""

    def __init__(self, check: Check, policy: Policy | None, links: Mapping[str, str]) -> None:
        self._rules = [_rule(glob) for glob in reversed(check.inputs)]
        self._default = check.inputs[0].startswith("!")
        self._named = tuple(f"{path}/" for path in named_paths([check]))
        # The policy is judged key by key instead, so that another check's table can change freely.
        others = policy.checks.values() if policy else ()
        self._never = {
            *POLICY_NAMES,
            *(path for each in (check, *others) for path in each.report_paths()),
        }
        self._globs = [glob.removeprefix("./").lstrip("/") for glob in check.inputs]
        self._targets: tuple[str, ...] = ()
        if check.inputs != ("**",):
            self._follow(dict(links))

    def changed(self, changes: Iterable[Change]) -> list[Change]:
        def seen(path: str, value: str | None) -> str | None:
            return value.removeprefix(IGNORED) if value and self._counts(path, value) else None

        mine = (
            Change(path, seen(path, before), seen(path, after)) for path, before, after in changes
        )
        return [change for change in mine if change.before != change.after]

    def digest(self, files: Mapping[str, str]) -> str:
        mine = (
            f"{path}\0{value.removeprefix(IGNORED)}\0"
            for path, value in files.items()
            if self._counts(path, value)
        )
        return digest("".join(sorted(mine)))

    def obscured(self, problems: Iterable[Problem]) -> list[str]:
        """The problems that may hide an input. Nobody knows what an unreadable folder holds."""
        return [
            str(p)
            for p in problems
            if not p.path or self._matches(p.path, p.path.endswith("/") or self._default)
        ]

    def _counts(self, path: str, value: str) -> bool:
        if value.startswith(IGNORED) and not f"{path}/".startswith(self._named):
            return False  # it is in the tree for another check's sake
        if path.endswith(".pyc") and re.search(_BYTECODE, path):
            return False
        return path not in self._never and (
            self._matches(path, self._default)
            or (value.startswith(LINK) and self._matches(f"{path}/", False))
        )

    def _matches(self, path: str, default: bool) -> bool:
        if self._targets and f"{path}/".startswith(self._targets):
            return True
        for pattern, is_wanted in self._rules:
            if pattern is None or pattern.match(path):
                return is_wanted
        return default

    def _follow(self, links: dict[str, str]) -> None:
        while found := [
            path
            for path, value in links.items()
            if self._counts(path, value) or self._leads_on(path)
        ]:
            for path in found:
                target = posixpath.normpath(
                    posixpath.join(posixpath.dirname(path), links.pop(path).removeprefix(LINK))
                )
                self._targets += (f"{path}/", "" if target == "." else f"{target}/")

    def _leads_on(self, link: str) -> bool:
        """Whether an input is named by way of this link, as `lib/a.py` is when `lib` is one."""
        return any(path.startswith(f"{link}/") for path in (*self._globs, *self._targets))


def _rule(glob: str) -> tuple[re.Pattern[str] | None, bool]:
    """None matches everything."""
    bare = re.sub(r"^\./", "/", glob.removeprefix("!"))
    return None if bare in ("**", ".", "/") else re.compile(
        globs.translate(bare)
    ), not glob.startswith("!")
