"""The files inside a file: the members of an archive, or a document's attachments."""

import io
import zlib
from collections.abc import Iterable
from functools import partial
from typing import BinaryIO, TypeVar

from scope_receipt import formats
from scope_receipt.errors import Changed
from scope_receipt.formats import Archive, Attachment, Document, Unreadable
from scope_receipt.sources.archives import compressed, seven_zip, tar, zip_file
from scope_receipt.sources.archives.base import Allowance, Member

T = TypeVar("T")


def list_members(
    stream: BinaryIO, path: str, container: Document | Archive, allowance: Allowance
) -> dict[str, Member]:
    """Return what is inside a file, by unique names. Raise `Unreadable` for a broken archive.

    `container` is what `formats.extract` made of the stream.
    """
    if isinstance(container, Document):
        members = [_attached(attachment) for attachment in container.attachments]
    else:
        members = _in_archive(stream, path, container, allowance)
    return with_unique_names((_tidy(member.name), member) for member in members)


def with_unique_names(pairs: Iterable[tuple[str, T]]) -> dict[str, T]:
    """Number the names that repeat, as `a (2).txt`, so that no file hides another."""
    named: dict[str, T] = {}
    repeats: dict[str, int] = {}
    for name, value in pairs:
        unique = name
        while unique in named:
            repeats[name] = repeats.get(name, 1) + 1
            unique = _numbered(name, repeats[name])
        named[unique] = value
    return named


def _numbered(name: str, number: int) -> str:
    stem, _, extension = name.rpartition(".")
    if stem and "/" not in extension:
        return f"{stem} ({number}).{extension}"
    return f"{name} ({number})"


def _tidy(name: str) -> str:
    """Return a member's name as a relative path with `/`, in valid Unicode."""
    path = name.replace("\\", "/").replace("\0", "\\x00")
    path = path.encode("utf-8", "backslashreplace").decode()
    steps = [step for step in path.split("/") if step not in ("", ".")]
    return "/".join(steps) or "unnamed"


def _attached(attachment: Attachment) -> Member:
    data = attachment.data
    return Member(attachment.name, len(data), str(zlib.crc32(data)), partial(io.BytesIO, data))


def _in_archive(stream: BinaryIO, path: str, kind: Archive, allowance: Allowance) -> list[Member]:
    stream.seek(0)
    try:
        if kind == "zip":
            return zip_file.list_members(stream)
        if kind == "tar":
            return tar.list_members(stream)
        if kind == "7z":
            return seven_zip.list_members(stream, allowance)
        return compressed.list_members(stream, path, kind, allowance)
    except (Unreadable, Changed):
        raise
    except Exception as error:  # the libraries and their decompressors raise a dozen kinds
        raise formats.broken(f"{kind} archive", error) from error
