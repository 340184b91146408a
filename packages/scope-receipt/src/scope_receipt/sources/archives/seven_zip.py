"""7z archives, through the optional py7zr."""

import io
from functools import partial
from importlib.util import find_spec
from typing import Any, BinaryIO, cast

from scope_receipt import limits
from scope_receipt.formats import Unreadable
from scope_receipt.sources import rules
from scope_receipt.sources.archives.base import LOCKED, Allowance, Member
from scope_receipt.sources.archives.spool import Spool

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
    unpacked_sizes = [content.length for content in collector.contents if content.length]
    listed_sizes = [info.uncompressed for info in infos if info.uncompressed]
    if unpacked_sizes != listed_sizes:
        raise py7zr.Bad7zFile("its files are not those that it lists")
    members = []
    offset = 0
    for info in infos:
        member = Member(
            name=info.filename,
            size=info.uncompressed,
            stamp=f"{info.uncompressed}:{info.crc32}",
            open=partial(spool.open, offset, info.uncompressed),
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
