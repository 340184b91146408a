"""The encodings that a user names, for plain text whose own bytes leave it open."""

import codecs
import io
from collections.abc import Sequence
from typing import IO

from receipt_core.errors import ReceiptError
from scope_receipt.sources import rules
from scope_receipt.sources.base import BLOCK_BYTES


class NamedEncodings:
    """Choices of the form `NAME` or `GLOB=NAME`. The last one that matches a path decides."""

    def __init__(self, choices: Sequence[str]) -> None:
        self._last_first = []
        for choice in reversed(choices):
            glob, _, name = choice.rpartition("=")
            paths = rules.Exclusions(rules.compile_globs([glob or "**"]))
            self._last_first.append((paths, _codec_name(name)))

    def of(self, path: str) -> str | None:
        """Return the encoding that was named for a path, if one was."""
        for paths, name in self._last_first:
            if paths.match(path):
                return name
        return None


def _codec_name(name: str) -> str:
    try:
        b"a\0\0\0".decode(name, "backslashreplace")  # refuses codecs such as base64 too
    except (LookupError, ValueError):
        raise ReceiptError(
            f"--encoding: {name} is no known encoding. Name one such as cp1252 or shift_jis."
        ) from None
    return codecs.lookup(name).name


def decode_alike(stream: IO[bytes], one: str, other: str) -> bool:
    """Tell whether two encodings give the same text for a stream."""
    one_decoder = codecs.getincrementaldecoder(one)("backslashreplace")
    other_decoder = codecs.getincrementaldecoder(other)("backslashreplace")
    size = stream.seek(0, io.SEEK_END)
    stream.seek(0)
    while block := stream.read(BLOCK_BYTES):
        is_last = stream.tell() == size
        try:
            if one_decoder.decode(block, is_last) != other_decoder.decode(block, is_last):
                return False
        except UnicodeError:  # as for UTF-16 without its byte-order mark
            return False
    return True
