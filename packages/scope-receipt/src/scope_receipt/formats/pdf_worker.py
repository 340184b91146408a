"""The process that runs MuPDF. It answers pickled requests from `pdf.py` until its input closes."""

import faulthandler
import os
import pickle
import sys
from collections.abc import Callable
from typing import Any

from scope_receipt.formats.base import MB, OverLimit, Unreadable, broken
from scope_receipt.formats.pdf import MAX_MEMORY, PAGE_SECONDS


def allow_time() -> None:
    """Give the next step its time. The watchdog is a C thread, so it also ends a call that never returns."""
    faulthandler.dump_traceback_later(PAGE_SECONDS, exit=True)


def answer(action: str, *arguments: Any) -> object:
    try:
        from scope_receipt.formats import pdf_text
    except Exception as error:
        return Unreadable(f"PyMuPDF does not load ({error}); install it again")
    actions: dict[str, Callable[..., object]] = {
        "extract": pdf_text.extract,
        "render": pdf_text.render,
    }
    try:
        allow_time()
        return actions[action](*arguments)
    except Unreadable as error:
        return error
    except Exception as error:
        if isinstance(error, MemoryError) or "alloc" in str(error):
            return OverLimit.of(f"{MAX_MEMORY // MB} MB of memory for a PDF")
        return broken("PDF", error)
    finally:
        faulthandler.cancel_dump_traceback_later()


def main() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever MuPDF prints is no reply
    if sys.platform == "linux":
        import resource

        inherited = resource.getrlimit(resource.RLIMIT_DATA)[0]
        if not 0 <= inherited < MAX_MEMORY:
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        pickle.dump(answer(*pickle.load(sys.stdin.buffer)), replies)
        replies.flush()


if __name__ == "__main__":
    main()
