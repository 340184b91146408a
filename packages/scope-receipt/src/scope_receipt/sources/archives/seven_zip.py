"""7z archives, through the optional py7zr."""

import io
from functools import partial
from importlib.util import find_spec
from typing import IO, Any, BinaryIO, cast

from scope_receipt import limits
from scope_receipt.formats import Unreadable
from scope_receipt.sources import rules
from scope_receipt.sources.archives.base import LOCKED, Allowance, Member, Spool

_NEEDS_EXTRA = (
    "A 7z archive needs py7zr, which is LGPL. Install the extra scope-receipt[7z] and scan again, "
    "or exclude or waive it."
)


def list_members(stream: BinaryIO, allowance: Allowance) -> list[Member]:
    """Return the files of a 7z archive. They are compressed as one, so all are unpacked now."""
    if not find_spec("py7zr"):
        raise Unreadable(_NEEDS_EXTRA)
    import py7zr  # noqa: PLC0415 (optional, and slow to load)

    spool = Spool(allowance)
    collector = _Collector(spool)
    try:
        with py7zr.SevenZipFile(stream) as archive:
            if archive.needs_password():
                raise Unreadable(LOCKED)
            infos = [info for info in archive.list() if not info.is_directory]
            if len(infos) > limits.FILES:
                raise Unreadable(limits.TOO_MANY_MEMBERS)
            allowance.check(sum(info.uncompressed for info in infos))
            archive.extractall(factory=cast(Any, collector))
    except py7zr.PasswordRequired:
        raise Unreadable(LOCKED) from None

    # Empty files come out first, and the others in the order of the list.
    contents = [content for content in collector.contents if content.length]
    if [content.length for content in contents] != [
        i.uncompressed for i in infos if i.uncompressed
    ]:
        raise py7zr.Bad7zFile("its files are not those that it lists")
    members = []
    offset = 0
    for info in infos:
        member = Member(
            name=info.filename,
            size=info.uncompressed,
            stamp=f"{info.uncompressed}:{info.crc32}",
            open=partial(_open, spool, offset, info.uncompressed),
            skip_reason=rules.LINK if info.is_symlink else None,
        )
        members.append(member)
        offset += info.uncompressed
    return members


class _Content:
    """Takes one member's bytes from py7zr, and adds them to the spool."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self.length = 0

    def write(self, data: bytes | bytearray) -> int:
        self._spool.append(data)
        self.length += len(data)
        return len(data)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return 0  # py7zr rewinds what it has written, for a reader that we do not have

    def close(self) -> None:
        """Leave the spool open for the next member."""


class _Collector:
    """Stands in for the file system, as py7zr's `WriterFactory`."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self.contents: list[_Content] = []

    def create(self, filename: str) -> _Content:
        self.contents.append(_Content(self._spool))
        return self.contents[-1]


class _Slice(io.RawIOBase):
    """A stretch of the spool, as a file of its own."""

    def __init__(self, spool: Spool, start: int, size: int) -> None:
        self._spool = spool
        self._start = start
        self._size = size
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}
        self._position = max(origins[whence] + offset, 0)
        return self._position

    def readinto(self, buffer: Any, /) -> int:
        self._spool.seek(self._start + self._position)
        data = self._spool.read(min(len(buffer), max(self._size - self._position, 0)))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


def _open(spool: Spool, start: int, size: int) -> IO[bytes]:
    return io.BufferedReader(_Slice(spool, start, size))
