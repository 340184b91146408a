"""Fingerprinting a list of names, reading only the files that may have changed."""

import os
import stat
import time
import zlib
from array import array
from collections.abc import Iterator

from receipt_core.digest import digest, digest_file
from receipt_core.tree import stats
from receipt_core.tree.cache import Chunk
from receipt_core.tree.manifest import EXECUTABLE, SPECIAL, Problem, decode, link_fingerprint

_CHUNK_NAMES = 256  # on average


def group(names: list[bytes]) -> Iterator[bytes]:
    """Cut where the names themselves say, so that a new file disturbs one chunk alone."""
    start = 0
    for end, checksum in enumerate(map(zlib.crc32, names), 1):
        if checksum % _CHUNK_NAMES == 0 or end == len(names):
            yield b"\0".join(names[start:end])
            start = end


class Reader:
    """Finds names under `base`, and writes them down as `prefix + name`, with `mark` before each fingerprint."""

    def __init__(self, base: bytes, prefix: str, mark: str, remembered: list[Chunk]) -> None:
        self._base, self._prefix, self._mark = base, prefix, mark
        self._remembered = remembered
        self._unchanged = {chunk.names: chunk for chunk in remembered if self._is_unchanged(chunk)}
        self.problems: list[Problem] = []

    def _is_unchanged(self, chunk: Chunk) -> bool:
        paths = (self._base + chunk.names.replace(b"\0", b"\0" + self._base)).split(b"\0")
        return stats.signatures(paths) == chunk.signatures

    def read(self, groups: list[bytes]) -> list[Chunk]:
        kept = self._unchanged.keys() & groups
        known: dict[tuple[bytes, int], str] = {}
        for chunk in self._remembered:
            if chunk.names not in kept:
                files = decode([chunk.block])
                for name, signature in zip(
                    chunk.names.split(b"\0"), array("q", chunk.signatures), strict=True
                ):
                    if signature != stats.UNSURE and (
                        value := files.get(self._prefix + os.fsdecode(name))
                    ):
                        known[name, signature] = value.removeprefix(self._mark)
        return [self._unchanged.get(names) or self._read_chunk(names, known) for names in groups]

    def _read_chunk(self, names: bytes, known: dict[tuple[bytes, int], str]) -> Chunk:
        now = time.time_ns()
        signatures, records, branches = array("q"), [], []
        for name in names.split(b"\0"):
            path = self._prefix + os.fsdecode(name)
            try:
                status = os.lstat(self._base + name)
                signature = stats.signature(status, now)
                if stat.S_ISDIR(status.st_mode) or stat.S_ISLNK(status.st_mode):
                    branches.append(name)
                if not stat.S_ISDIR(status.st_mode):
                    value = known.get((name, signature)) or _fingerprint(self._base + name, status)
                    records.append(f"{path}\0{self._mark}{value}\0")
            except OSError as error:
                signature = stats.ABSENT
                if not stats.is_absence(error):
                    signature = stats.UNSURE
                    self.problems.append(Problem(path.rstrip("/"), error.strerror or "unreadable"))
            signatures.append(signature)
        block = os.fsencode("".join(records))
        return Chunk(names, signatures.tobytes(), block, digest(block), branches)


def _fingerprint(path: bytes, status: os.stat_result) -> str:
    if stat.S_ISREG(status.st_mode):
        return digest_file(path) + EXECUTABLE * stats.is_executable(status)
    return link_fingerprint(os.readlink(path)) if stat.S_ISLNK(status.st_mode) else SPECIAL
