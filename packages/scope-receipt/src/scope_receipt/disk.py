"""Opening a file on disk, and telling from its status that it has not changed."""

import errno
import io
import os
import stat
import sys
import time
from typing import Any

from scope_receipt.errors import Changed

# On Windows `st_ctime` is the time of creation, so an edit that restores the size and `st_mtime` leaves no trace.
SIGNATURES_SEE_EVERY_EDIT = sys.platform != "win32"

_FLAGS = (
    os.O_RDONLY | getattr(os, "O_BINARY", 0) | getattr(os, "O_NONBLOCK", 0)
)  # a pipe must not hang the open
_SECOND = 10**9


def open_regular(path: str) -> tuple[int, os.stat_result]:
    """A descriptor for the caller to close, and the file's status."""
    descriptor = os.open(path, _FLAGS)
    status = os.fstat(descriptor)
    if not stat.S_ISREG(status.st_mode):
        os.close(descriptor)
        raise OSError(errno.EINVAL, "Not a regular file")
    return descriptor, status


def signature(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"


def lasting_signature(status: os.stat_result) -> str | None:
    """The signature, unless another edit within the same tick of the file system's clock could keep it.

    Ask before reading the content that the signature is to vouch for.
    """
    changed = status.st_ctime_ns if SIGNATURES_SEE_EVERY_EDIT else status.st_mtime_ns
    tick = (
        3 * _SECOND if changed % (_SECOND // 100) == 0 else _SECOND // 20
    )  # FAT counts in steps of two seconds
    return signature(status) if time.time_ns() - changed > tick else None


def is_as_signed(path: str, known: str | None) -> bool:
    """Whether the file's status alone shows that it is unchanged."""
    try:
        return SIGNATURES_SEE_EVERY_EDIT and known is not None and signature(os.stat(path)) == known
    except OSError:
        return False


def stamp(path: str) -> str:
    """Stands in for the digest of a file that cannot be read."""
    try:
        return signature(os.stat(path))
    except OSError as error:
        return str(error.errno)


class PinnedFile(io.RawIOBase):
    """A file as it was at one moment: a read fails once it has changed.

    It holds no descriptor between reads, so a server can keep one without locking the file on Windows.
    """

    def __init__(self, path: str) -> None:
        self.path = path
        self._place = 0
        descriptor, self.status = open_regular(path)
        os.close(descriptor)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        place = offset + (0, self._place, self.status.st_size)[whence]
        if place < 0:
            raise OSError(errno.EINVAL, "Seek before the start of the file")
        self._place = place
        return place

    def readinto(self, buffer: Any, /) -> int:
        with open(open_regular(self.path)[0], "rb", buffering=0) as file:
            file.seek(self._place)
            count = file.readinto(buffer)
            if signature(os.fstat(file.fileno())) != signature(self.status):
                raise Changed(self.path)
        self._place += count
        return count

    def readall(self) -> bytes:
        buffer = bytearray(max(self.status.st_size - self._place, 0))
        return bytes(memoryview(buffer)[: self.readinto(buffer)])
