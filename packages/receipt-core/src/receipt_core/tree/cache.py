"""The stat cache on disk. It is only ever a saving: whatever is wrong with it, the files are read instead."""

import marshal
import sys
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from receipt_core.db import state_folder, write_private

_FORMAT = b"tree cache 1, marshal %d, %s\n" % (marshal.version, sys.byteorder.encode())


class Chunk(NamedTuple):
    """A few hundred neighbouring names, and what was found there."""

    names: bytes  # joined by NUL
    signatures: bytes  # one for each name
    block: bytes  # of the manifest
    block_digest: str
    branches: list[bytes]  # the links and folders among the names


class Table(NamedTuple):
    """One listed folder."""

    listing_digest: str
    chunks: list[Chunk]


def load(path: Path | None) -> dict[str, Table]:
    with suppress(OSError, ValueError, EOFError, TypeError):
        data = memoryview(path.read_bytes() if path else b"")
        body = data[len(_FORMAT) + 4 :]
        if data[: len(_FORMAT) + 4] == _header(body):
            return {
                key: Table(listed, [Chunk(*c) for c in chunks])
                for key, listed, chunks in marshal.loads(body)
            }
    return {}


def save(path: Path, tables: dict[str, Table]) -> None:
    body = marshal.dumps(
        [(key, listed, list(map(tuple, chunks))) for key, (listed, chunks) in tables.items()]
    )
    with suppress(OSError):
        state_folder(path.parent)
        write_private(path, _header(body) + body)


def _header(body: bytes | memoryview) -> bytes:
    return _FORMAT + zlib.crc32(body).to_bytes(4)
