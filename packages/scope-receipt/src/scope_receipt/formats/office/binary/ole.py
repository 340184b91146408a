"""Compound files: their properties and macros, and the file that an embedded object wraps."""

from collections import defaultdict
from collections.abc import Mapping
from typing import BinaryIO

from olefile import OleFileIO

from scope_receipt.formats.base import MB, OverLimit, Unreadable, locked, read_whole
from scope_receipt.formats.builder import DocumentBuilder
from scope_receipt.formats.layout import labelled
from scope_receipt.formats.office.binary.cursor import Cursor

MAX_BYTES = 120 * MB

_MACROS = "macros are not read; review them in Office, or exclude or waive it"
_WRAPPED_STREAMS = ("Package", "package_stream", "CONTENTS", "Workbook")
_NATIVE_STREAM = "\x01Ole10Native"
_PROPERTY_STREAM = "\x05SummaryInformation"
_CODE_PAGE_PROPERTY = 1
_PROPERTY_LABELS = {2: "Title", 3: "Subject", 4: "Creator", 5: "Keywords", 6: "Description"}


def read(stream: BinaryIO, builder: DocumentBuilder) -> None:
    """Take the file that an embedded object wraps. Raises `Unreadable` for any other."""
    with open_compound(stream) as compound:
        if compound.exists("EncryptedPackage"):
            raise locked("Office file")
        if compound.exists("VBA"):
            raise Unreadable(_MACROS)
        names = [path[0] for path in compound.listdir() if len(path) == 1]
        builder.write(take_object({name: read_stream(compound, name) for name in names}, builder))


def open_compound(stream: BinaryIO) -> OleFileIO:
    """Open a compound file whose streams together are within the limit."""
    compound = OleFileIO(read_whole(stream, MAX_BYTES, "a compound file"))
    # Streams can share their sectors, so a small file can claim any size.
    if sum(entry.size for entry in compound.direntries if entry) > 2 * MAX_BYTES:
        raise OverLimit.of(f"{MAX_BYTES // MB} MB for a compound file")
    return compound


def read_stream(compound: OleFileIO, name: str) -> bytes:
    """Return the bytes of a stream, or b"" if there is none of that name."""
    if not compound.exists(name):
        return b""
    data: bytes = compound.openstream(name).read()
    return data


def take_object(streams: Mapping[str, bytes], builder: DocumentBuilder) -> str:
    """Attach the file that an object with these streams wraps. Raises `Unreadable` if none."""
    for name in _WRAPPED_STREAMS:
        if name in streams:
            return builder.attach("contents", streams[name])
    if _NATIVE_STREAM not in streams:
        raise Unreadable(
            "a compound file of a kind that is not read; save it as PDF, or exclude or waive it"
        )
    # After a length and flags come a label, a path, flags, a second path, and the file.
    label, _, rest = streams[_NATIVE_STREAM][6:].split(b"\0", 2)
    cursor = Cursor(rest).skip(4)
    cursor.sized(4)
    return builder.attach(label.decode("cp1252", "replace"), cursor.sized(4))


def write_extras(compound: OleFileIO, builder: DocumentBuilder) -> None:
    """Write an old Office file's properties and embedded objects. Macros are a gap."""
    objects: dict[str, dict[str, bytes]] = defaultdict(dict)
    for *folders, name in compound.listdir():
        if "VBA" in folders:
            builder.gap(_MACROS)
        is_in_word = len(folders) == 2 and folders[0] == "ObjectPool"
        is_in_excel = len(folders) == 1 and folders[0].startswith("MBD")
        if is_in_word or is_in_excel:
            objects[folders[-1]][name] = read_stream(compound, "/".join([*folders, name]))
    for streams in objects.values():
        with builder.part("an embedded object"):
            builder.write(take_object(streams, builder))
    if compound.exists(_PROPERTY_STREAM):
        with builder.part("its properties"):
            builder.write(_properties(compound.getproperties(_PROPERTY_STREAM)))


def decode_code_page(data: bytes, code_page: int) -> str:
    """Decode text in one of Windows' numbered code pages, or in 1252 if Python lacks that one."""
    codec = {1200: "utf-16-le", 10000: "mac-roman", 28591: "latin-1"}.get(
        code_page, f"cp{code_page}"
    )
    try:
        return data.decode(codec, "replace").replace("\0", "")
    except LookupError:
        return decode_code_page(data, 1252)


def _properties(values: Mapping[int, object]) -> str:
    stored_page = values.get(_CODE_PAGE_PROPERTY)
    code_page = stored_page % 65_536 if isinstance(stored_page, int) else 1252
    lines = []
    for number, label in _PROPERTY_LABELS.items():
        value = values.get(number)
        if isinstance(value, bytes):
            value = decode_code_page(value, code_page)
        if isinstance(value, str):
            lines.append(labelled(label, value.replace("\0", "")))
    return "\n".join(lines)
