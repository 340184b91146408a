"""EMF and WMF, the form that a table or a scan often takes when it is pasted into Office."""

import struct
from collections.abc import Iterator
from typing import BinaryIO

from scope_receipt.formats.base import MB, whole
from scope_receipt.formats.draft import DocumentBuilder, Size
from scope_receipt.formats.sniff import by_head

# Record types, each with where it says its bitmap is.
_EMF_BITMAPS = {76: 84, 77: 84, 80: 48, 81: 48, 114: 84, 116: 84}
_WMF_BITMAPS = {0x0940: 22, 0x0B41: 26, 0x0F43: 28, 0x0D33: 24}
_GLYPHS = 0x10  # the text is given as a font's own numbers


def matches(data: bytes) -> bool:
    return by_head(data[:64]) == "metafile"


def read(stream: BinaryIO, draft: DocumentBuilder) -> None:
    draft.write(text(whole(stream, 60 * MB, "a metafile"), "drawing", None, draft))


def text(data: bytes, label: str, shown: Size | None, draft: DocumentBuilder) -> str:
    found = []
    for item in _emf(data, draft) if data[40:44] == b" EMF" else _wmf(data):
        found.append(
            item.replace("\0", "") if isinstance(item, str) else draft.picture(item, label, shown)
        )
    said = " ".join(filter(str.strip, found))
    return said and f"\n[Drawing: {said}]\n"


def _emf(data: bytes, draft: DocumentBuilder) -> Iterator[str | bytes]:
    at = 0
    while at + 8 <= len(data):
        kind, size = struct.unpack_from("<II", data, at)
        record, at = data[at : at + size], at + max(size, 8)
        if kind in (83, 84):
            count, start, options = struct.unpack_from("<III", record, 44)
            if options & _GLYPHS:
                draft.gap(
                    "a drawing holds text that cannot be decoded; review it yourself and waive the file"
                )
            else:
                yield record[start : start + count * (kind - 82)].decode(
                    "utf-16-le" if kind == 84 else "cp1252", "replace"
                )
        elif kind in _EMF_BITMAPS and len(record) >= _EMF_BITMAPS[kind] + 16:
            header, header_size, bits, bits_size = struct.unpack_from(
                "<IIII", record, _EMF_BITMAPS[kind]
            )
            if header_size:
                yield record[header : header + header_size] + record[bits : bits + bits_size]
        elif (
            kind == 70 and record[12:20] == b"EMF+\x01\x40\x00\x00"
        ):  # EMF+ alone, with no plain records beside it
            draft.gap(
                "a drawing is in EMF+, which is not read; review it yourself and waive the file"
            )
        elif kind == 14:
            return


def _wmf(data: bytes) -> Iterator[str | bytes]:
    at = 40 if data.startswith(b"\xd7\xcd") else 18
    while at + 6 <= len(data):
        words, kind = struct.unpack_from("<IH", data, at)
        record, at = data[at : at + 2 * words], at + max(2 * words, 6)
        if kind == 0x0521:
            yield record[8 : 8 + struct.unpack_from("<H", record, 6)[0]].decode("cp1252", "replace")
        elif kind == 0x0A32:
            count, options = struct.unpack_from("<HH", record, 10)
            start = 22 if options & 6 else 14  # after a rectangle, if it has one
            yield record[start : start + count].decode("cp1252", "replace")
        elif kind in _WMF_BITMAPS and len(record) > _WMF_BITMAPS[kind] + 12:
            yield record[_WMF_BITMAPS[kind] :]
        elif not kind:
            return
