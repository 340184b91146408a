"""A pytest plugin that runs only the tests which failure-lens names in a variable.

Node ids on the command line would add to the folders that the check's command already names, and
not narrow them. This file runs in the project's interpreter, so it imports nothing of ours, and
keeps to what old Pythons know.
"""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from typing import Any

# A test may start pytest itself, and that run is not ours to narrow.
_IS_NESTED = "PYTEST_CURRENT_TEST" in os.environ
_NAMES: list[str] = [] if _IS_NESTED else json.loads(os.environ.get("FAILURE_LENS_ONLY", "[]"))


def pytest_sessionstart(session: Any) -> None:
    """Lift the coverage threshold, which a few tests cannot reach."""
    coverage = session.config.pluginmanager.get_plugin("_cov")
    if _NAMES and coverage is not None:
        coverage.options.cov_fail_under = 0


def pytest_ignore_collect(collection_path: Path) -> bool | None:
    """Pass over the files that hold none of the tests, if every name says which file it is in."""
    files = [name.partition("::")[0] for name in _NAMES]
    if not files or not all(file.endswith(".py") for file in files):
        return None
    if collection_path.suffix != ".py" or collection_path.name == "__init__.py":
        return None
    if any(collection_path.name == file.rpartition("/")[2] for file in files):
        return None
    return True


def pytest_collection_modifyitems(config: Any, items: list[Any]) -> None:
    """Keep the tests whose id has one of the names as a whole part, or as several in a row."""
    if not _NAMES:
        return
    choices = "|".join(map(_pattern, _NAMES))
    wanted = re.compile(rf"(?:^|/|::)(?:{choices})(?:$|/|::|\[)")
    root = os.environ["FAILURE_LENS_ROOT"]
    kept = []
    dropped = []
    for item in items:
        file = os.path.relpath(item.path, root).replace(os.sep, "/")
        inner_name = item.nodeid.partition("::")[2]
        if wanted.search(item.nodeid) or wanted.search(f"{file}::{inner_name}"):
            kept.append(item)
        else:
            dropped.append(item)
    config.hook.pytest_deselected(items=dropped)
    items[:] = kept


def _pattern(name: str) -> str:
    """Match a name. A dot may stand for `::`, as it does in the headings of pytest's report."""
    return re.escape(name).replace(r"\.", r"(?:\.|::)")
