"""The use cases. The command line and the MCP server only translate to and from these."""

import os
import posixpath
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from receipt_core.budget import MAX_RESULT_BYTES
from receipt_core.console import Progress
from receipt_core.errors import ReceiptError
from scope_receipt.errors import Changed
from scope_receipt.models import Batch, Inventory, Passage, Report, Scope, View
from scope_receipt.report import reporting
from scope_receipt.sources.folder import Listing, shown
from scope_receipt.storage.records import Item
from scope_receipt.storage.store import DEFAULT_STATE, CoverageStore

if TYPE_CHECKING:
    from scope_receipt.reading.contents import Contents
    from scope_receipt.reading.offer import Offer

T = TypeVar("T")

MAX_READ_BYTES = 100 * 1024
MIN_BYTES = 500


class ScopeReceipt:
    """The review whose receipts are in the folder `state`. Threads may share it.

    `read`, `next` and `view` count as emitted when they return. A caller that still has to write the result somewhere
    takes the matching `offer_…`, and calls its `commit` after the flush, or else its `undo`.
    """

    def __init__(self, state: str | os.PathLike[str] = DEFAULT_STATE) -> None:
        self._store = CoverageStore(Path(state).resolve())
        self._threads = threading.local()

    @property
    def state(self) -> Path:
        return self._store.state

    def scan(
        self,
        source: str | os.PathLike[str],
        *,
        exclude: Sequence[str] = (),
        fresh: bool = False,
        ocr: bool = True,
        cache: bool = True,
        progress: Progress | None = None,
    ) -> Inventory:
        """List a folder, a file or a ZIP. Unchanged files keep their coverage, unless `fresh`."""
        from scope_receipt.scanning.scan import scan

        globs = [exclude] if isinstance(exclude, str) else exclude
        return scan(self._store, Path(source), globs, fresh, ocr, cache, progress)

    def scope(self) -> Scope:
        """What was scanned. Like all below, it raises `NotScanned` before the first scan."""
        with self._store.read() as state:
            return Scope(state.review.source, state.review.excludes)

    def inventory(self) -> Inventory:
        """As the scan found it. Listing earns no coverage."""
        with self._store.read() as state:
            run_id, entries = state.review.run_id, [item.entry for item in state.items()]
            return Inventory.of(run_id, entries, *Listing([], [], []).left_out(state.files()))

    def report(self) -> Report:
        return reporting.report(self._store)

    def waive(self, path: str, reason: str) -> None:
        """Excuse a file as it is now. This is a person's decision, so no MCP tool makes it."""
        if not reason.strip():
            raise ReceiptError("A waiver needs a reason.")
        item, contents = self._find(path)
        with self._rescan_advised(item):
            if not reporting.is_unchanged(
                contents.review, item.entry.file, item.file_sha256, item.signature, [item]
            ):
                raise Changed
            with self._store.write() as state:
                if not (now := state.item(item.id)):
                    raise Changed
                state.save(now._replace(waiver=reason.strip()))

    def read(
        self,
        path: str,
        start: int = 1,
        end: int | None = None,
        *,
        offset: int | None = None,
        max_bytes: int = MAX_READ_BYTES,
    ) -> Passage:
        """By default 80 lines or one page. What does not fit is cut, and `next_offset` continues it."""
        return self.offer_read(path, start, end, offset=offset, max_bytes=max_bytes).commit(
            "library"
        )

    def next(self, under: str | None = None, *, max_bytes: int = MAX_RESULT_BYTES) -> Batch:
        """As much unread text as fits. Call it until `done`."""
        return self.offer_next(under, max_bytes=max_bytes).commit("library")

    def view(
        self, path: str, page: int | None = None, *, max_bytes: int = MAX_RESULT_BYTES
    ) -> View:
        """A page or picture as a PNG; by default the first whose pixels are unread."""
        return self.offer_view(path, page, max_bytes=max_bytes).commit("library")

    def offer_read(
        self,
        path: str,
        start: int = 1,
        end: int | None = None,
        *,
        offset: int | None = None,
        max_bytes: int = MAX_READ_BYTES,
    ) -> "Offer[Passage]":
        from scope_receipt.reading.by_range import offer_read

        item, contents = self._find_readable(path)
        with self._rescan_advised(item):
            return self._counted(
                offer_read(self._store, contents, item, start, end, offset, _checked(max_bytes))
            )

    def offer_next(
        self, under: str | None = None, *, max_bytes: int = MAX_RESULT_BYTES
    ) -> "Offer[Batch]":
        from scope_receipt.reading.unread import offer_next

        folder = shown(posixpath.normpath(under or ".")).strip("/").removesuffix("!")
        return offer_next(
            self._store, self._contents(), "" if folder == "." else folder, _checked(max_bytes)
        )

    def offer_view(
        self, path: str, page: int | None = None, *, max_bytes: int = MAX_RESULT_BYTES
    ) -> "Offer[View]":
        from scope_receipt.reading.by_range import offer_view

        item, contents = self._find_readable(path)
        with self._rescan_advised(item):
            return self._counted(offer_view(self._store, contents, item, page, _checked(max_bytes)))

    def _counted(self, offer: "Offer[T]") -> "Offer[T]":
        with self._store.write() as state:
            state.count_read()
        return offer

    def _contents(self) -> "Contents":
        from scope_receipt.reading.contents import Contents
        from scope_receipt.storage.cache import Cache

        with self._store.read() as state:
            review = state.review
        known: Contents | None = getattr(self._threads, "contents", None)
        if not known or known.review.run_id != review.run_id:
            known = self._threads.contents = Contents(review, Cache(self.state, review.cache))
        return known

    def _find(self, path: str) -> "tuple[Item, Contents]":
        contents = self._contents()
        with self._store.read() as state:
            spellings = (path, path.replace("\\", "/").removeprefix("./"))
            item = next(filter(None, (state.find(shown(spelling)) for spelling in spellings)), None)
        if not item:
            raise ReceiptError(
                f"{path} is not in the scan. Spell it as the inventory does: relative, with /."
            )
        return item, contents

    def _find_readable(self, path: str) -> "tuple[Item, Contents]":
        item, contents = self._find(path)
        if not item.entry.units:
            raise ReceiptError(
                f"{item.entry.path}: {item.entry.issue or 'it is empty, and so complete unread.'}"
            )
        return item, contents

    @contextmanager
    def _rescan_advised(self, item: Item) -> Iterator[None]:
        try:
            yield
        except Changed:
            advice = self._store.command("scan", "SOURCE")
            raise Changed(
                f"{item.entry.path} has changed since the scan. Scan again: {advice}"
            ) from None


def _checked(max_bytes: int) -> int:
    if max_bytes < MIN_BYTES:
        raise ReceiptError(f"A result needs at least {MIN_BYTES} bytes.")
    return max_bytes
