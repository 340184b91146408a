"""Bringing the index up to date with the tree."""

import sys
import threading
import time
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import receipt_core
from failure_lens.context import sources
from failure_lens.context.store import Index, Parsed, Store
from receipt_core.console import Progress
from receipt_core.digest import digest

_DIGEST = 64  # characters
_BATCH_SECONDS = 0.5  # of parsing between commits, which is all that a kill can lose

_background: dict[Path, "_Update"] = {}
_starting = threading.Lock()


def versions(fingerprints: Mapping[str, str]) -> dict[str, str]:
    """For each file to search, a text that changes whenever its units could."""
    recipe = _recipe()
    return {
        path: f"{fingerprint[:_DIGEST]}{recipe}{sources.is_python(path):d}{sources.is_code(path):d}"
        for path, fingerprint in fingerprints.items()
        if sources.is_searched(path)
    }


def content_digest(version: str) -> str:
    return version[:_DIGEST]


@cache
def _recipe() -> str:
    """Names the code that makes units, so that an upgrade, of the redaction rules above all, rebuilds the index."""
    here = Path(__file__).parent
    code = [*(here / f"{name}.py" for name in ("reader", "split", "store", "words"))]
    code += sorted(Path(receipt_core.__file__).parent.glob("redact/*.py"))
    return digest(b"".join(file.read_bytes() for file in code) + bytes(sys.version_info[:2]))[:8]


def is_current(index: Index, wanted: Mapping[str, str]) -> bool:
    return len(index.stored) == len(index.files) == len(wanted)


def update(
    store: Store,
    root: Path,
    wanted: Mapping[str, str],
    progress: Progress | None,
    deadline: float | None,
) -> bool:
    """Index what is new or changed, and say whether that ended. Past the deadline it goes on in the background."""
    if deadline is None:
        _update(store, root, wanted, progress)
        return True
    while True:
        with _starting:
            thread = _background.get(store.path)
            if thread is None or not thread.is_alive():
                thread = _background[store.path] = _Update(store, root, wanted)
                thread.start()
        if not thread.wait(deadline, progress):
            return False
        if (
            thread.wanted == wanted
        ):  # else it was an earlier call's, for a tree that has changed since
            return True


class _Update(threading.Thread):
    def __init__(self, store: Store, root: Path, wanted: Mapping[str, str]) -> None:
        super().__init__(name="context index", daemon=True)
        self._store, self._root, self.wanted = store, root, wanted
        self._state = (0, len(wanted))
        self._error: Exception | None = None

    def run(self) -> None:
        try:
            _update(self._store, self._root, self.wanted, self._note)
        except (
            Exception
        ) as error:  # raised in whoever waits; if nobody does, the next call meets it again
            self._error = error

    def _note(self, done: int, total: int) -> None:
        self._state = done, total

    def wait(self, deadline: float, progress: Progress | None) -> bool:
        """Progress is reported from the caller's thread, and so never after its answer has gone."""
        while self.is_alive():
            if (left := deadline - time.monotonic()) <= 0:
                return False
            self.join(min(left, 0.5))
            if progress:
                progress(*self._state)
        if self._error:
            raise self._error
        return True


def _update(store: Store, root: Path, wanted: Mapping[str, str], progress: Progress | None) -> None:
    from failure_lens.context import reader  # the parser and redaction rules are slow to load

    with store.read(wanted) as index:
        current = {file.path for file in index.files.values()}
        known = {file.version for file in index.stored}
        obsolete = {file.path for file in index.stored} - current
    # The project's own code comes first, for the sake of answers that are given before the end.
    missing = sorted(
        wanted.keys() - current,
        key=lambda path: (sources.role(path) is not sources.Role.CODE, path),
    )
    batch: list[tuple[str, str, Parsed]] = []
    due = time.monotonic() + _BATCH_SECONDS
    for done, path in enumerate(missing, 1):
        version = wanted[path]
        parsed = store.copy(version) if version in known else None
        if parsed := parsed or reader.parse(root, path, content_digest(version)):
            batch.append((path, version, parsed))
            obsolete.discard(path)
        if time.monotonic() > due:
            store.save(batch)
            batch, due = [], time.monotonic() + _BATCH_SECONDS
        if progress:
            progress(done, len(missing))
    if batch or obsolete:
        store.save(batch, remove=obsolete)
