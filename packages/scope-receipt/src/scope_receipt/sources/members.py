"""The files inside a file: the members of a ZIP, or a document's attachments. None is ever written to disk."""

import copy
import io
import stat
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import IO, NamedTuple, TypeVar

from scope_receipt import limits
from scope_receipt.formats.base import Attachment, Document, Unreadable
from scope_receipt.formats.encoding import guess_for_names

T = TypeVar("T")

_IN_MEMORY = (
    32 * limits.MIB
)  # a larger member is inflated as it is read, which makes seeking back slow
_ENCRYPTED, _UTF8_NAME = 0x1, 0x800
_UNICODE_PATH = 0x7075  # Info-ZIP's extra field
_WAY_OUT = "Unpack the archive with another program, or exclude or waive it."


class Member(NamedTuple):
    size: int
    stamp: str  # stands in for the digest of a member that cannot be opened
    is_link: bool
    open: Callable[[], IO[bytes]]


def inside(stream: IO[bytes], found: Document | str) -> dict[str, Member]:
    """`found` is what `formats.extract` made of the stream."""
    if isinstance(found, Document):
        return _of_document(found.attachments)
    _check_directory(stream)
    return _of_archive(stream)


def _of_document(attachments: Sequence[Attachment]) -> dict[str, Member]:
    return uniquely_named(
        (
            _tidy(file.name),
            Member(
                len(file.data), str(zlib.crc32(file.data)), False, partial(io.BytesIO, file.data)
            ),
        )
        for file in attachments
    )


def _of_archive(stream: IO[bytes]) -> dict[str, Member]:
    try:
        archive = zipfile.ZipFile(stream)
    except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
        raise Unreadable(
            f"The ZIP is broken ({error}). Get a sound copy, or exclude or waive it."
        ) from None
    infos = archive.infolist()
    return uniquely_named(
        (
            _tidy(name),
            Member(
                info.file_size,
                f"{info.file_size}:{info.CRC}",
                stat.S_ISLNK(info.external_attr >> 16),
                partial(_open, archive, info),
            ),
        )
        for name, info in zip(_names(infos), infos, strict=True)
        if info.file_size or not name.endswith(("/", "\\"))
    )


def _check_directory(stream: IO[bytes]) -> None:
    """Refuse a ZIP whose table of contents alone would exhaust memory, before anything loads it."""
    stream.seek(max(stream.seek(0, io.SEEK_END) - (1 << 17), 0))
    tail = stream.read()
    end = tail.rfind(b"PK\x05\x06")
    size = int.from_bytes(tail[end + 12 : end + 16], "little") if end >= 0 else 0
    if end >= 76 and tail.startswith(
        b"PK\x06\x06", end - 76
    ):  # ZIP64 has its own record, then a locator
        size = int.from_bytes(tail[end - 36 : end - 28], "little")
    if limits.DIRECTORY_BYTES < size <= stream.tell():
        raise Unreadable(limits.TOO_MANY_MEMBERS)


def uniquely_named(pairs: Iterable[tuple[str, T]]) -> dict[str, T]:
    """Two members may share a name, and neither may hide the other."""
    named: dict[str, T] = {}
    repeats: dict[str, int] = {}
    for name, value in pairs:
        unique = name
        while unique in named:
            repeats[name] = repeats.get(name, 1) + 1
            stem, dot, extension = name.rpartition(".")
            is_extension = stem and "/" not in extension
            unique = (
                f"{stem} ({repeats[name]}){dot}{extension}"
                if is_extension
                else f"{name} ({repeats[name]})"
            )
        named[unique] = value
    return named


def _tidy(name: str) -> str:
    steps = (
        name.encode("utf-8", "backslashreplace")
        .decode()
        .replace("\\", "/")
        .replace("\0", "\\x00")
        .split("/")
    )
    return "/".join(step for step in steps if step not in ("", ".")) or "unnamed"


def _names(infos: Sequence[zipfile.ZipInfo]) -> Iterator[str]:
    """A name without the UTF-8 flag is in the sender's code page, which all such names together give away."""
    raws = [
        b"" if info.flag_bits & _UTF8_NAME else info.orig_filename.encode("cp437") for info in infos
    ]
    encoding = guess_for_names([raw for raw in raws if not raw.isascii()])
    for info, raw in zip(infos, raws, strict=True):
        yield (
            (_unicode_path(info.extra, raw) or raw.decode(encoding, "backslashreplace"))
            if raw
            else info.filename
        )


def _unicode_path(extra: bytes, raw: bytes) -> str | None:
    while len(extra) >= 4:
        tag, size = struct.unpack_from("<HH", extra)
        if tag == _UNICODE_PATH and extra[5:9] == struct.pack("<L", zlib.crc32(raw)):
            return extra[9 : 4 + size].decode("utf-8", "replace")
        extra = extra[4 + size :]
    return None


def _open(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    if info.flag_bits & _ENCRYPTED:
        raise Unreadable(f"It is locked with a password. {_WAY_OUT}")
    if info.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        member = archive.open(info)
        # With a size, `read` inflates no more than the header declared, whatever the data holds.
        return (
            member if info.file_size > _IN_MEMORY else io.BytesIO(member.read(info.file_size + 1))
        )
    if (
        info.compress_type in (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
        and max(info.file_size, info.compress_size) <= _IN_MEMORY
    ):
        return io.BytesIO(_decompress(archive, info))
    raise Unreadable(
        f"It is compressed in a way that cannot be read here (method {info.compress_type}). {_WAY_OUT}"
    )


def _decompress(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    """`zipfile` puts no bound on what these two methods expand to, so take the bytes as stored and set one."""
    import bz2
    import lzma

    stored = copy.copy(info)
    stored.compress_type, stored.file_size = zipfile.ZIP_STORED, info.compress_size
    del stored.CRC
    packed = archive.read(stored)
    if info.compress_type == zipfile.ZIP_BZIP2:
        data = bz2.BZ2Decompressor().decompress(packed, info.file_size)
    else:  # a ZIP has its own header where the .lzma format has the settings and then a length
        decompressor = lzma.LZMADecompressor(lzma.FORMAT_ALONE, memlimit=256 * limits.MIB)
        data = decompressor.decompress(packed[4:9] + b"\xff" * 8 + packed[9:], info.file_size)
    if zlib.crc32(data) != info.CRC:
        raise zipfile.BadZipFile("bad CRC")
    return data
