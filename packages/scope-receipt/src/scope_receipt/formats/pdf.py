"""PDF. MuPDF is not thread-safe, and a bad file can make it crash, spin or swell, so it runs in a process apart."""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from importlib.util import find_spec
from typing import Any, BinaryIO

from scope_receipt.disk import PinnedFile
from scope_receipt.formats.base import MB, Document, OverLimit, Unreadable, broken, whole
from scope_receipt.formats.draft import DocumentBuilder

MAX_PIPED_BYTES = 150 * MB
MAX_MEMORY = 450 * MB
PAGE_SECONDS = 30

_INSTALL = (
    "PDF needs PyMuPDF (AGPL or commercial): in a clone, run "
    "`uv tool install --compile-bytecode './packages/scope-receipt[pdf]'` (or './packages/umbrella[pdf]'), "
    "or `pip install pymupdf` in this environment, and scan again"
)


def read(stream: BinaryIO, draft: DocumentBuilder) -> None:
    document: Document = _worker.call("extract", _source(stream))
    for number, text in enumerate(document.units, 1):
        draft.page(text, document.pictures.get(number))
    for attachment in document.attachments:
        draft.attach(attachment.name, attachment.data)
    for gap in document.gaps:
        draft.gap(gap)
    draft.figures += document.figures


def render(stream: BinaryIO, number: int, typed_text: bool) -> bytes:
    """A page as a PNG. Without its typed text, OCR cannot pass by finding only what was known already."""
    png: bytes = _worker.call("render", _source(stream), number, typed_text)
    return png


def _source(stream: BinaryIO) -> bytes | str:
    """The file's bytes or, for a large one on disk, its path."""
    if find_spec("pymupdf") is None:
        raise Unreadable(_INSTALL)
    if stream.seek(0, 2) > 16 * MB and isinstance(file := getattr(stream, "raw", None), PinnedFile):
        return file.path
    return whole(stream, MAX_PIPED_BYTES, "a PDF inside another file")


class _Worker:
    """One child serves all calls in turn, as starting it costs more than most files do."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def call(self, *request: object) -> Any:
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self.stop()
                # -P keeps the current folder, which holds other people's files, off the module path.
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-m", f"{__package__}.pdf_worker"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    env=os.environ
                    | {"PYTHONPATH": os.pathsep.join(filter(os.path.isabs, sys.path))},
                )
            assert self._process.stdin
            assert self._process.stdout
            try:
                pickle.dump(request, self._process.stdin)
                self._process.stdin.flush()
                answer = pickle.load(self._process.stdout)
            except (OSError, EOFError, pickle.UnpicklingError):
                # faulthandler's watchdog exits with 1; a crash is a signal or another code.
                late = self._process.wait() == 1
                self.stop()
                if late:
                    raise OverLimit.of(f"{PAGE_SECONDS} seconds for a page of a PDF") from None
                raise broken(
                    "PDF", f"it crashed PyMuPDF, or needs over {MAX_MEMORY // MB} MB"
                ) from None
            except BaseException:
                self.stop()  # or the next caller would get this answer
                raise
        if isinstance(answer, Unreadable):
            raise answer
        return answer

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:
                process.kill()


_worker = _Worker()
atexit.register(_worker.stop)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_worker.forget)
