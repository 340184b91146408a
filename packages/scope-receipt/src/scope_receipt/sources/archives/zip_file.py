"""ZIP archives."""

import bz2
import io
import lzma
import stat
import struct
import zipfile
import zlib
from functools import partial
from typing import IO, BinaryIO

from scope_receipt import formats, limits
from scope_receipt.formats import Unreadable
from scope_receipt.sources import rules
from scope_receipt.sources.archives.base import IN_MEMORY_BYTES, LOCKED, WAY_OUT, Member

_ENCRYPTED_FLAG = 0x1
_UTF8_NAME_FLAG = 0x800
_UNICODE_PATH_TAG = 0x7075  # Info-ZIP's extra field
_LOCAL_HEADER = struct.Struct("<26xHH")  # ends with the sizes of the name and the extra fields
_LZMA_MEMORY_BYTES = 256 * limits.MIB


def list_members(stream: BinaryIO) -> list[Member]:
    """Return the files of a ZIP. Each is unpacked only when it is opened."""
    if formats.zip_directory_bytes(stream) > limits.DIRECTORY_BYTES:
        raise Unreadable(limits.TOO_MANY_MEMBERS)
    archive = zipfile.ZipFile(stream)
    infos = archive.infolist()
    # Names without the UTF-8 flag are in the sender's code page, which they give away together.
    legacy_names = [name for name in map(_legacy_name, infos) if not name.isascii()]
    encoding = formats.encoding_of_names(legacy_names)

    members = []
    for info in infos:
        name = _name(info, encoding)
        if name.endswith(("/", "\\")) and not info.file_size:
            continue
        member = Member(
            name=name,
            size=info.file_size,
            stamp=f"{info.file_size}:{info.CRC}",
            open=partial(_open, stream, archive, info),
            skip_reason=rules.LINK if stat.S_ISLNK(info.external_attr >> 16) else None,
        )
        members.append(member)
    return members


def _legacy_name(info: zipfile.ZipInfo) -> bytes:
    """Return the bytes of a name that is not marked as UTF-8, or else nothing."""
    if info.flag_bits & _UTF8_NAME_FLAG:
        return b""
    return info.orig_filename.encode("cp437")


def _name(info: zipfile.ZipInfo, encoding: str) -> str:
    legacy_name = _legacy_name(info)
    if not legacy_name:
        return info.filename
    unicode_path = _unicode_path(info.extra, legacy_name)
    return unicode_path or legacy_name.decode(encoding, "backslashreplace")


def _unicode_path(extra: bytes, legacy_name: bytes) -> str | None:
    """Return the name in Info-ZIP's extra field, if that was written for this very name."""
    checksum = struct.pack("<L", zlib.crc32(legacy_name))
    while len(extra) >= 4:
        tag, size = struct.unpack_from("<HH", extra)
        field = extra[4 : 4 + size]  # a version, the checksum, and the name
        if tag == _UNICODE_PATH_TAG and field[1:5] == checksum:
            return field[5:].decode("utf-8", "replace")
        extra = extra[4 + size :]
    return None


def _open(stream: BinaryIO, archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    if info.flag_bits & _ENCRYPTED_FLAG:
        raise Unreadable(LOCKED)
    method = info.compress_type
    if method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        member = archive.open(info)
        if info.file_size > IN_MEMORY_BYTES:
            return member
        # With a size, `read` inflates no more than the header declared, whatever the data holds.
        return io.BytesIO(member.read(info.file_size + 1))
    fits_in_memory = max(info.file_size, info.compress_size) <= IN_MEMORY_BYTES
    if method in (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA) and fits_in_memory:
        return io.BytesIO(_decompress_bounded(stream, info))
    raise Unreadable(
        f"It is compressed in a way that cannot be read here (method {method}). {WAY_OUT}"
    )


def _decompress_bounded(stream: BinaryIO, info: zipfile.ZipInfo) -> bytes:
    """Unpack a bzip2 or LZMA member, for which `zipfile` sets no bound on what it expands to."""
    stream.seek(info.header_offset)
    name_size, extra_size = _LOCAL_HEADER.unpack(stream.read(_LOCAL_HEADER.size))
    stream.seek(name_size + extra_size, io.SEEK_CUR)
    packed = stream.read(info.compress_size)
    if info.compress_type == zipfile.ZIP_BZIP2:
        data = bz2.BZ2Decompressor().decompress(packed, info.file_size)
    else:
        # A ZIP has a version before the settings, where the .lzma format has a length after them.
        settings = packed[4:9]
        unknown_length = b"\xff" * 8
        decompressor = lzma.LZMADecompressor(lzma.FORMAT_ALONE, memlimit=_LZMA_MEMORY_BYTES)
        data = decompressor.decompress(settings + unknown_length + packed[9:], info.file_size)
    if zlib.crc32(data) != info.CRC:
        raise zipfile.BadZipFile("bad CRC")
    return data
