"""Makes Python import a project from its scratch copy, where it would have used the original.

An editable install points at the original, through `sys.path` or through a finder of its own. This
file runs in the project's interpreter at start-up, so it imports nothing of ours, and keeps to what
old Pythons know.
"""

from __future__ import annotations

import os
import sys
from importlib import machinery, util
from typing import Any

_ORIGINAL = os.environ.get("RECEIPTS_ORIGINAL", "")
_COPY = os.environ.get("RECEIPTS_COPY", "")


def _in_copy(path: str) -> str:
    """Return the copy's counterpart of a path in the original. Installed packages stay."""
    real = os.path.realpath(path)
    if not (real + os.sep).startswith(_ORIGINAL + os.sep) or "site-packages" in real:
        return path
    is_interpreters_own = real.startswith(os.path.realpath(sys.base_prefix) + os.sep)
    if is_interpreters_own and os.path.realpath(sys.base_prefix).startswith(_ORIGINAL):
        return path
    return _COPY + real[len(_ORIGINAL) :]


class _RedirectedFinder:
    """Wraps a finder that an editable install added, and moves what it finds to the copy."""

    def __init__(self, finder: Any) -> None:
        self._finder = finder

    def __getattr__(self, name: str) -> Any:
        return getattr(self._finder, name)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec = self._finder.find_spec(name, path, target)
        if spec is None or not spec.has_location or _in_copy(spec.origin) == spec.origin:
            return spec
        origin = _in_copy(spec.origin)
        return util.spec_from_file_location(name, origin) if os.path.exists(origin) else None


def _redirect() -> None:
    sys.path[:] = [_in_copy(entry) if entry else entry for entry in sys.path]
    standard = (machinery.BuiltinImporter, machinery.FrozenImporter, machinery.PathFinder)
    finders: list[Any] = sys.meta_path
    for index, finder in enumerate(finders):
        # setuptools looks for its own finder by identity.
        is_foreign = finder not in standard and "Distutils" not in type(finder).__name__
        if is_foreign and hasattr(finder, "find_spec"):
            finders[index] = _RedirectedFinder(finder)


def _run_the_hidden_sitecustomize() -> None:
    """Run the environment's own file of this name, which this one hides."""
    here = os.path.dirname(os.path.abspath(__file__))
    others = [entry for entry in sys.path if os.path.abspath(entry) != here]
    spec = machinery.PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        spec.loader.exec_module(util.module_from_spec(spec))


if _ORIGINAL and _COPY:
    _redirect()
_run_the_hidden_sitecustomize()
