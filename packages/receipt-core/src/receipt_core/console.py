"""Standard output and the progress bar. Hooks use this, so it needs the standard library alone."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from receipt_core.budget import encode
from receipt_core.errors import ReceiptError, describe

Progress = Callable[[int, int], None]  # called with (done, total)


def write(text: str, end: str = "\n") -> None:
    """Write UTF-8 and flush. If this returns, every byte has left the process."""
    if sys.stdout is None:
        raise ReceiptError("Could not write the output: standard output is closed.")
    try:
        rest = memoryview(encode(text + end))
        while rest:  # unbuffered output may take only a part
            rest = rest[sys.stdout.buffer.write(rest) :]
        sys.stdout.buffer.flush()
    except OSError as error:
        # Python flushes again on exit, and would print a second error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise ReceiptError(f"Could not write the output: {describe(error)}.") from None


def is_discarded(descriptor: int = 1) -> bool:
    """Whether what is written there goes to the null device."""
    if sys.platform == "win32":
        import ctypes
        import msvcrt

        # NUL is the character device that is no console.
        handle, mode = ctypes.c_void_p(msvcrt.get_osfhandle(descriptor)), ctypes.c_ulong()
        return os.isatty(descriptor) and not ctypes.windll.kernel32.GetConsoleMode(
            handle, ctypes.byref(mode)
        )
    else:  # noqa: RET505 (mypy needs the branch)
        return os.path.samestat(os.fstat(descriptor), os.stat(os.devnull))


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """Draw on a terminal's stderr once the work has proved slow, and erase the bar at the end."""
    due = time.monotonic() + 0.5 if sys.stderr.isatty() else float("inf")
    drawn = False

    def draw(done: int, total: int) -> None:
        nonlocal due, drawn
        if time.monotonic() >= due:
            due, drawn = time.monotonic() + 0.1, True
            bar = "#" * (24 * done // max(total, 1))
            print(
                f"\r{label} [{bar:-<24}] {done:,}/{total:,}\x1b[K",
                end="",
                file=sys.stderr,
                flush=True,
            )

    try:
        yield draw
    finally:
        if drawn:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
