"""Reading one file of the snapshot into units."""

import io
import re
import stat
import tokenize
from pathlib import Path

from failure_lens.context import sources, split
from failure_lens.context.store import Parsed
from receipt_core.digest import digest
from receipt_core.redact import redact
from receipt_core.text import marked_encoding

MAX_FILE_BYTES = 1_000_000
_MINIFIED = 400  # characters in the average line
_GENERATED = re.compile(
    r"@generated|do not edit|auto-?generated (by|file)|automatically generated", re.IGNORECASE
)


def parse(root: Path, path: str, expected: str) -> Parsed | None:
    """None if the file cannot be read now, or is not the one that the snapshot saw. `root` is resolved."""
    file = root / path
    try:
        status = file.lstat()
        if not stat.S_ISREG(status.st_mode) or file.resolve() != file:
            return None
        with file.open("rb") as stream:
            data = stream.read(MAX_FILE_BYTES + 1)
    except OSError:
        return None
    if b"\0" in data and not marked_encoding(data):
        return Parsed(skipped="binary" if sources.is_code(path) else None)
    if len(data) > MAX_FILE_BYTES:
        return Parsed(skipped="over 1 MB")
    if digest(data) != expected:
        return None
    return _parse(_decode(data).replace("\r\n", "\n").replace("\r", "\n"), path)


def _parse(source: str, path: str) -> Parsed:
    python = sources.is_python(path)
    if not python and len(source) > _MINIFIED * (source.count("\n") + 5):
        return Parsed(skipped="minified")
    lines = redact(source).split(
        "\n"
    )  # `splitlines` would also break at form feeds, which compilers do not count
    units = split.python_units(source, lines) if python else None
    if units is None:
        units = split.text_units(lines, code=sources.is_code(path))
    return Parsed(units, generated=bool(_GENERATED.search(source, 0, 400)))


def _decode(data: bytes) -> str:
    """By the byte-order mark or coding comment; else UTF-8, or failing that Windows-1252."""
    if marked := marked_encoding(data):
        return data.decode(marked, "replace")
    try:
        return data.decode(tokenize.detect_encoding(io.BytesIO(data).readline)[0]).encode().decode()
    except (SyntaxError, LookupError, ValueError):
        mended = data.decode("utf-8", "replace")
        mostly_utf8 = len(mended.replace("\ufffd", "").encode()) > len(mended.replace("\ufffd", ""))
        return mended if mostly_utf8 else data.decode("cp1252", "replace")
