"""Noticing an environment that leads into another worktree, and so would test that one's code."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

from failure_lens.execution.toolchain import node
from receipt_core import system
from receipt_core.git import find_repository


def worktree_behind_sites(root: Path, sites: Iterable[Path]) -> Path | None:
    """Return another worktree of the project from which one of these folders has a package."""
    return other_worktree(root, (source for site in sites for source in _sources(site)))


def worktree_behind_node_modules(root: Path, cwd: Path) -> Path | None:
    """Return another worktree of the project into which the nearest node_modules has a link.

    Node looks in every folder above, so a worktree inside the main one finds the main one's.
    """
    return other_worktree(root, _workspace_links(cwd))


def other_worktree(root: Path, paths: Iterable[Path]) -> Path | None:
    """Return the top of another worktree of the project that holds one of these paths."""
    ours = find_repository(root)
    if ours is None or not (ours.common / "worktrees").is_dir():
        return None
    for path in paths:
        theirs = find_repository(path) if os.path.exists(path) else None
        if theirs and theirs.common == ours.common and theirs.top != ours.top:
            return theirs.top
    return None


def _sources(site: Path) -> Iterator[Path]:
    """Yield the folders outside an environment that its packages were installed from."""
    for file in (*site.glob("*.pth"), *site.glob("*.egg-link")):
        with suppress(OSError):
            for line in os.fsdecode(file.read_bytes()).splitlines():
                path = Path(os.path.normpath(site / line.strip()))
                if not path.is_relative_to(site):
                    yield path
    for file in site.glob("*.dist-info/direct_url.json"):
        with suppress(OSError, ValueError, LookupError, TypeError):
            origin = json.loads(file.read_bytes())
            if "dir_info" in origin:
                yield _path_of_url(origin["url"])


def _path_of_url(url: str) -> Path:
    path = unquote(urlsplit(url).path)
    return Path(path.lstrip("/") if system.IS_WINDOWS else path)


def _workspace_links(cwd: Path) -> Iterator[Path]:
    for folder in (cwd, *cwd.parents):
        packages = node.packages(folder)
        for package in packages:
            target = Path(os.path.realpath(package))
            if "node_modules" not in target.parts:
                yield target
        if packages:
            return
