"""Tell a file's format from its content. The name only settles what the content leaves open."""

import re
from typing import IO, BinaryIO, Literal

from receipt_core.text import marked_encoding
from scope_receipt.formats.base import OverLimit, Unreadable, broken

Archive = Literal["zip", "tar", "gzip", "bzip2", "xz", "7z"]

HEAD_BYTES = 4096
MAX_PARTS = 20_000

_REPACK = "unpack it or repack it as ZIP, or exclude or waive it"
_SIGNATURES = {
    b"%PDF-": "pdf",
    b"PK\x03\x04": "zip",
    b"PK\x05\x06": "zip",
    b"PK\x07\x08": "zip",
    b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1": "ole",
    b"{\\rtf": "rtf",
    b"\x89PNG\r\n\x1a\n": "image",
    b"\xff\xd8\xff": "image",
    b"II*\0": "image",
    b"MM\0*": "image",
    b"II+\0": "image",
    b"\0\0\0\x0cjP  ": "image",
    b"\xd7\xcd\xc6\x9a": "metafile",
    b"\x01\0\x09\0\0\x03": "metafile",
    b"\x02\0\x09\0\0\x03": "metafile",
    b"\x1f\x8b\x08": "gzip",
    b"\xfd7zXZ\0": "xz",
    b"7z\xbc\xaf\x27\x1c": "7z",
    b"Rar!\x1a\x07": "RAR",
    b"\x28\xb5\x2f\xfd": "Zstandard",
}
_STARTS = tuple(_SIGNATURES)
_ARCHIVES = {"RAR", "Zstandard"}
# Under these names an empty or unknown file is a damaged document, not an empty or binary one.
_DOCUMENTS = {
    *("pdf", "rtf", "epub", "zip", "msg", "odt", "ods", "odp", "odg", "ott", "ots", "otp"),
    *(
        "doc",
        "docx",
        "docm",
        "dotx",
        "xls",
        "xlsx",
        "xlsm",
        "xlsb",
        "xltx",
        "ppt",
        "pptx",
        "pptm",
        "ppsx",
        "potx",
    ),
    *("png", "jpg", "jpeg", "gif", "tif", "tiff", "bmp", "webp"),
}
_BY_NAME = {
    **dict.fromkeys(("html", "htm", "xhtml"), "html"),
    **dict.fromkeys(("eml", "mbox", "mht", "mhtml"), "mail"),
    "ipynb": "notebook",
    **dict.fromkeys(("md", "markdown", "svg"), "illustrated"),
}
_MAIN_PARTS = {"word/": "word", "xl/": "excel", "ppt/": "powerpoint"}


def suffix(name: str) -> str:
    _, dot, ending = name.rpartition("/")[2].rpartition(".")
    return ending.lower() if dot else ""


def by_head(head: bytes, name: str = "") -> str:
    """A format's module, or "text", "zip", "damaged" or a kind that is not read. Unknown binaries are "text"."""
    if head.startswith(_STARTS):
        return next(kind for start, kind in _SIGNATURES.items() if head.startswith(start))
    ending = suffix(name)
    if encoding := marked_encoding(head):
        head = head.decode(encoding, "ignore").encode()
    if b"%PDF-" in head and (
        ending == "pdf" or re.match(rb"(?s)(\s*|.{0,1024}\0.{0,1024})%PDF-\d", head)
    ):
        return "pdf"
    binary = b"\0" in head
    if (
        kind := _binary(head)
        if binary or head.startswith(b"BZh")
        else _textual(head.lstrip(), ending)
    ):
        return kind
    if ending in _DOCUMENTS and (
        binary or not head.strip() or head.startswith(b"version https://git-lfs")
    ):
        return "damaged"
    return "text" if binary or not head else _BY_NAME.get(ending, "text")


def _binary(head: bytes) -> str | None:
    if re.match(
        rb"(?s)GIF8[79]a|BM.{12}[\x0c-\x7c]\0\0\0|RIFF....WEBP|....ftypavi[fs]|\0\0\x01\0[^\0]\0",
        head,
    ):
        return "image"
    if re.match(rb"....ftyp(hei|hev|mif1)", head, re.DOTALL):
        return "HEIC"
    if head[40:44] == b" EMF":
        return "metafile"
    if re.match(rb"BZh\d1AY&SY", head):
        return "bzip2"
    return "tar" if head[257:262] == b"ustar" else None


def _textual(head: bytes, ending: str) -> str | None:
    if head.startswith(b"<"):
        if re.search(rb"<office:document\s", head):
            return "opendocument"

        # Under any other name this is source code, such as a template, and its markup matters.
        if (not ending or ending in _DOCUMENTS) and re.search(
            rb"(?i)<(!doctype html|html|table)[\s>]", head
        ):
            return "html"
    elif head.startswith(b"{"):
        if head.startswith(b"{\\rtf"):
            return "rtf"
        if b'"cell_type"' in head and re.match(rb'\{\s*"(cells|metadata|nbformat)"', head):
            return "notebook"
    elif (
        re.match(rb"From |[A-Z][\w-]{1,60}:", head) and b"Mon Sep 17 00:00:00 2001" not in head[:80]
    ):  # git's patches
        # Without MIME nothing is encoded, and a memo that starts with "From:" keeps its line numbers.
        headers = re.split(rb"\r?\n\r?\n", head, maxsplit=1)[0]
        mime = rb"(?im)^(MIME-Version: *1|Content-Transfer-Encoding:|Content-Type: *multipart/|Received: from )"
        return "mail" if re.search(mime, headers) else None
    return None


def identify(stream: BinaryIO, name: str) -> str:
    """A format's module, "text" or "zip", with the stream rewound. Raises `Unreadable` for any other file."""
    stream.seek(0)
    head = stream.read(HEAD_BYTES)
    kind = by_head(head, name)
    if kind == "zip":
        kind = _zipped(stream, name)
    stream.seek(0)
    if kind in _ARCHIVES:
        raise Unreadable(f"{kind} archives are not opened; {_REPACK}")
    if kind == "HEIC":
        raise Unreadable(
            "HEIC pictures are not read; save it as JPEG or PNG, or exclude or waive it"
        )
    if kind == "damaged":
        if head.startswith(b"version "):
            raise Unreadable(
                "only a Git LFS pointer to the document; run `git lfs pull`, or exclude or waive it"
            )
        if not head:
            raise Unreadable(
                f"empty .{suffix(name)} file (zero bytes); get a good copy, or exclude or waive it"
            )
        raise broken(f".{suffix(name)} file", "its content is of no known format")
    return kind


def zip_directory_bytes(stream: IO[bytes]) -> int:
    """Return the size of a ZIP's table of contents without loading it, or 0 if it has none."""
    file_size = stream.seek(0, 2)
    stream.seek(max(file_size - (1 << 17), 0))
    tail = stream.read()
    end = tail.rfind(b"PK\x05\x06")
    if end < 0:
        return 0
    size = int.from_bytes(tail[end + 12 : end + 16], "little")
    if end >= 76 and tail.startswith(b"PK\x06\x06", end - 76):
        size = int.from_bytes(tail[end - 36 : end - 28], "little")
    return size if size <= file_size else 0


def _zipped(stream: BinaryIO, name: str) -> str:
    import zipfile

    named = suffix(name) in _DOCUMENTS - {"zip"}
    # The directory of a huge archive would fill the memory, and no document has one.
    if zip_directory_bytes(stream) > MAX_PARTS * 200:
        if named:
            raise OverLimit.of(f"{MAX_PARTS:,} parts in a document")
        return "zip"
    try:
        archive = zipfile.ZipFile(stream)
    except zipfile.BadZipFile as error:
        raise broken(f".{suffix(name)} file" if named else "ZIP", "cut short or damaged") from error
    with archive:
        names = {member.lower() for member in archive.namelist()}
        if "mimetype" in archive.namelist():
            with archive.open("mimetype") as member:
                declared = member.read(100)
            if b"epub" in declared:
                return "epub"
            if b"opendocument" in declared or b"sun.xml" in declared:
                return "opendocument"
    if "xl/workbook.bin" in names:
        raise Unreadable(
            "binary Excel workbooks (.xlsb) are not read; save it as .xlsx, or exclude or waive it"
        )
    if "[content_types].xml" in names or "_rels/.rels" in names or named:
        for folder, kind in _MAIN_PARTS.items():
            if any(member.startswith(folder) for member in names):
                return kind
    if {"content.xml", "meta-inf/manifest.xml"} <= names:
        return "opendocument"
    return "epub" if "meta-inf/container.xml" in names else "zip"
