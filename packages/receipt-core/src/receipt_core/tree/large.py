"""Hashing the large files of a snapshot, once it is known which of them are inputs."""

import os
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path

from receipt_core import system
from receipt_core.digest import digest_file
from receipt_core.tree import manifest
from receipt_core.tree.cache import Chunk, TreeCache
from receipt_core.tree.folders import Contents
from receipt_core.tree.manifest import EXECUTABLE, UNREAD, Problem, Snapshot
from receipt_core.tree.table import Place

# Given a path and the tree's links, tells whether a check depends on that file.
InputTest = Callable[[str, Mapping[str, str]], bool]


class LargeFiles:
    """Puts digests in place of the `UNREAD` fingerprints of inputs."""

    def __init__(self, cache: TreeCache, found: list[Contents], is_input: InputTest | None) -> None:
        self.problems: list[Problem] = []
        self._cache = cache
        self._found = found
        self._is_input = is_input

    def finished_block(self, place: Place, chunk: Chunk) -> bytes:
        """Return a chunk's block with the inputs hashed."""
        files = manifest.decode([chunk.block])
        for path, value in list(files.items()):
            if not value.startswith(place.mark + UNREAD):
                continue
            key = f"{path}\0{value}"
            if key in self._cache.old_digests:  # kept even if no input, for the next caller
                self._cache.digests[key] = self._cache.old_digests[key]
            if self._is_input and not self._is_input(path, self._links):
                continue
            try:
                content = self._digest(place.real / path.removeprefix(place.prefix), key)
            except OSError as error:
                del files[path]
                if not system.is_absence(error):
                    self.problems.append(Problem(path.rstrip("/"), error.strerror or "unreadable"))
            else:
                files[path] = place.mark + manifest.with_mode(content, value.endswith(EXECUTABLE))
        return manifest.encode(files)

    @cached_property
    def _links(self) -> Mapping[str, str]:
        chunks = [chunk for contents in self._found for chunk in contents.chunks]
        return Snapshot({chunk.block_digest: chunk.block for chunk in chunks}).links

    def _digest(self, file: Path, key: str) -> str:
        """Hash a file, and remember that under `key` if it is still as the key describes it."""
        if key in self._cache.digests:
            return self._cache.digests[key]
        signature = system.lasting_signature(os.stat(file))
        content = digest_file(file)
        if signature and key.removesuffix(EXECUTABLE).endswith(UNREAD + signature):
            self._cache.digests[key] = content
        if self._cache.is_checkpoint_due():
            self._cache.checkpoint()
        return content
