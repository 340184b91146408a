"""tar archives."""

import tarfile
from functools import partial
from typing import IO

from scope_receipt import limits
from scope_receipt.formats import Unreadable
from scope_receipt.sources import rules
from scope_receipt.sources.archives.base import Member
from scope_receipt.sources.base import BLOCK_BYTES


def is_tar(stream: IO[bytes]) -> bool:
    """Tell whether a stream starts with a tar header, by that header's checksum."""
    stream.seek(0)
    try:
        tarfile.TarInfo.frombuf(stream.read(tarfile.BLOCKSIZE), "utf-8", "surrogateescape")
    except tarfile.HeaderError:
        return False
    return True


def list_members(stream: IO[bytes]) -> list[Member]:
    """Return the files of a tar archive that is not compressed."""
    stream.seek(0)
    archive = tarfile.TarFile(fileobj=stream, encoding="utf-8")
    members = []
    for count, info in enumerate(archive, 1):
        if count > 2 * limits.FILES:  # leaves room for a folder to each file
            raise Unreadable(limits.TOO_MANY_MEMBERS)
        if info.isdir():
            continue
        member = Member(
            name=info.name,
            size=info.size,
            stamp=f"{info.size}:{info.chksum}",
            open=partial(_open, archive, info),
            skip_reason=_skip_reason(info),
        )
        members.append(member)
    _check_end(stream, archive.offset)
    return members


def _skip_reason(info: tarfile.TarInfo) -> str | None:
    if info.issym() or info.islnk():
        return rules.LINK
    if info.isdev():
        return rules.SPECIAL
    return None


def _open(archive: tarfile.TarFile, info: tarfile.TarInfo) -> IO[bytes]:
    content = archive.extractfile(info)
    assert content is not None  # folders, links and devices are never opened
    return content


def _check_end(stream: IO[bytes], offset: int) -> None:
    """Insist on the closing zeros, as `tarfile` takes a damaged or missing header for the end."""
    stream.seek(offset)
    block = stream.read(BLOCK_BYTES)
    if len(block) < tarfile.BLOCKSIZE:
        raise tarfile.ReadError("it is cut short")
    while block:
        if block.strip(b"\0"):
            raise tarfile.ReadError("a header is damaged, or there is data past its end")
        block = stream.read(BLOCK_BYTES)
