"""Compound files. The old Office formats are only named; a file that an embedded object wraps is taken out."""

import struct
from typing import BinaryIO

import olefile

from scope_receipt.formats.base import MB, Unreadable, whole
from scope_receipt.formats.draft import DocumentBuilder

_REFUSALS = {
    "EncryptedPackage": "locked Office file (it needs a password); save a copy without one",
    "WordDocument": "old Word files (.doc) are not read; save it as .docx",
    "Workbook": "old Excel files (.xls) are not read; save it as .xlsx",
    "Book": "old Excel files (.xls) are not read; save it as .xlsx",
    "PowerPoint Document": "old PowerPoint files (.ppt) are not read; save it as .pptx",
    "__properties_version1.0": "Outlook messages (.msg) are not read; save it as .eml",
    "VBA": "macros are not read; review them in Office",
}


def read(stream: BinaryIO, draft: DocumentBuilder) -> None:
    with olefile.OleFileIO(whole(stream, 120 * MB, "a compound file")) as compound:
        for name, cause in _REFUSALS.items():
            if compound.exists(name):
                raise Unreadable(f"{cause}, or exclude or waive it")
        for name in ("Package", "package_stream", "CONTENTS"):
            if compound.exists(name):
                return draft.write(draft.attach("contents", compound.openstream(name).read()))
        if compound.exists("\x01Ole10Native"):
            return draft.write(
                draft.attach(*_unwrapped(compound.openstream("\x01Ole10Native").read()))
            )
    raise Unreadable(
        "a compound file of a kind that is not read; save it as PDF, or exclude or waive it"
    )


def _unwrapped(native: bytes) -> tuple[str, bytes]:
    """After a length and flags come a label, a path, flags, a second path with its length, and a sized file."""
    label, _, rest = native[6:].split(b"\0", 2)
    start = 8 + struct.unpack_from("<I", rest, 4)[0]
    return label.decode("cp1252", "replace"), rest[start + 4 :][
        : struct.unpack_from("<I", rest, start)[0]
    ]
