"""Telling the project's files from libraries, and naming them relative to the project."""

import posixpath
import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote

Frame = tuple[str, int | None]  # a path as printed, and a line

_PLACEHOLDER = "<project>"
_ABSOLUTE = re.compile(r"/|[A-Za-z]:/|<project>")
_VENDORED = re.compile(
    r"(?:^|/)(?:(?:site|dist)-packages|node_modules|\.venv|\.tox|\.cargo|\.rustup|\.yarn|pkg/mod|lib/(?:python|pypy)\d[\d.]*t?)/"
    r"|^(?:<|node:|internal/.*\.js$|_testmain\.go)"
)
_SYSTEM = re.compile(
    r"^/(?:usr/(?:local/)?(?:lib|lib64|include|share|go)|rustc|nix/store|Library|Applications|opt/homebrew)/"
    r"|(?i:/(?:python[\d.]*(?:/[\d.]+/x64)?|cpython-[^/]{1,80}|\w{0,9}conda\d?)/lib/|/Program Files[^/]{0,9}/)"
    r"|/include/c\+\+/|/src/(?:runtime|testing|reflect|sync|internal/\w+)/[\w/]{1,80}\.(?:go|s)$"
)
# pytest and vitest print the folder that they work in.
_ANNOUNCED = re.compile(
    r"^(?:rootdir: | RUN +v[\d.]+ )(.+?)(?:, (?:configfile|inifile): .*)?$", re.MULTILINE
)


class Paths:
    def __init__(self, root: Path | None, cwd: str, log: str) -> None:
        self.folder = root / cwd if root else None
        self._cwd = cwd.replace("\\", "/")
        roots = [_PLACEHOLDER]
        if root:
            roots += [root.as_posix(), root.absolute().as_posix(), root.resolve().as_posix()]
        if _PLACEHOLDER not in log and (announced := _ANNOUNCED.search(log)):
            roots.append(announced[1])
        self._roots = [
            _plain(root).rstrip("/") + "/" for root in roots if _ABSOLUTE.match(_plain(root))
        ]
        self._known: dict[str, tuple[str, int]] = {}

    def name(self, path: str) -> str:
        """Relative to the project and with `/`, where that can be told."""
        return self._judge(path)[0]

    def is_library(self, path: str) -> bool:
        return self._judge(path)[1] == 2

    def own(self, frames: Iterable[Frame]) -> Frame | None:
        """The first frame in the project, or else the first that is in no library."""
        best = min(frames, key=lambda frame: self._judge(frame[0])[1], default=None)
        return None if best is None or self.is_library(best[0]) else best

    def _judge(self, printed: str) -> tuple[str, int]:
        """The name, and how far it is from the project: 0 inside, 1 elsewhere, 2 in a library."""
        if printed not in self._known:
            path = _plain(printed)
            if not _ABSOLUTE.match(path) and not _VENDORED.match(path):
                path = posixpath.normpath(posixpath.join(self._cwd, path))
            elif root := next((root for root in self._roots if path.startswith(root)), None):
                path = posixpath.normpath(path.removeprefix(root))
            outside = bool(_ABSOLUTE.match(path)) or path.startswith("../")
            library = _VENDORED.search(path) or (
                outside and _SYSTEM.search(re.sub(r"^(?:\.\./)+", "/", path))
            )
            self._known[printed] = path, 2 if library else int(outside)
        return self._known[printed]


def _plain(path: str) -> str:
    path = path.strip().replace("\\", "/")
    if path.startswith("file:"):
        path = re.sub(r"^file:(?://)?(?:/(?=[A-Za-z]:|<project>))?", "", unquote(path))
    return path[0].upper() + path[1:] if path[1:3] == ":/" else path
