"""What the readers of archives share."""

from collections.abc import Callable
from typing import IO, NamedTuple

from scope_receipt import limits
from scope_receipt.formats import Unreadable

IN_MEMORY_BYTES = 32 * limits.MIB
WAY_OUT = "Unpack the archive with another program, or exclude or waive it."
LOCKED = f"It is locked with a password. {WAY_OUT}"


class Member(NamedTuple):
    """A file inside another."""

    name: str
    size: int
    stamp: str  # stands in for the digest of a member that cannot be opened
    open: Callable[[], IO[bytes]]
    skip_reason: str | None = None  # for a link or a device


class Allowance:
    """How many more bytes may be unpacked from one file of the source, at any depth."""

    def __init__(self, packed_bytes: int) -> None:
        self._left = max(limits.EXPANSION * packed_bytes, limits.EXPANSION_FLOOR)

    def check(self, size: int) -> None:
        """Raise `Unreadable` if a file of this size would pass a limit."""
        if size > limits.FILE_BYTES:
            raise Unreadable(limits.TOO_LARGE)
        if size > self._left:
            raise Unreadable(limits.EXPANDS)

    def spend(self, size: int) -> None:
        """Count a file of this size as unpacked."""
        self._left -= max(size, limits.LEAST_MEMBER_BYTES)
