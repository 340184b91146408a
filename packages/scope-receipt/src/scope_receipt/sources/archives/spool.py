"""Room for an archive that can only be unpacked from its start, so that this is done once."""

import io
import tempfile
from typing import IO, Any

from scope_receipt.formats import Unreadable
from scope_receipt.sources.archives.base import IN_MEMORY_BYTES, Allowance


class Spool(tempfile.SpooledTemporaryFile[bytes]):
    """Unpacked bytes.

    Past `IN_MEMORY_BYTES` it moves to a nameless temporary file, which goes with its last reader.
    """

    def __init__(self, allowance: Allowance) -> None:
        super().__init__(max_size=IN_MEMORY_BYTES)
        self._allowance = allowance

    def append(self, data: bytes | bytearray) -> None:
        """Add unpacked bytes, or raise `Unreadable` as soon as they pass a limit."""
        size = self.tell() + len(data)
        try:
            self._allowance.check(size)
        except Unreadable:
            # Members are counted as they are opened, and these never will be.
            self._allowance.spend(size)
            raise
        self.write(data)

    def open(self, start: int, size: int) -> IO[bytes]:
        """Return a stretch of the bytes as a file of its own."""
        return io.BufferedReader(_Slice(self, start, size))

    def __del__(self) -> None:
        self.close()


class _Slice(io.RawIOBase):
    def __init__(self, spool: Spool, start: int, size: int) -> None:
        self._spool = spool
        self._start = start
        self._size = size
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}
        self._position = max(origins[whence] + offset, 0)
        return self._position

    def readinto(self, buffer: Any, /) -> int:
        self._spool.seek(self._start + self._position)
        data = self._spool.read(min(len(buffer), max(self._size - self._position, 0)))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
