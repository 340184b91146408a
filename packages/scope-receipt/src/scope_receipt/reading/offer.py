"""Text that is about to be emitted, and that counts only once it has been."""

import os
import time
from collections.abc import Sequence
from typing import Generic, TypeVar

from scope_receipt.formats import ocr
from scope_receipt.formats.base import Unreadable
from scope_receipt.models import Channel
from scope_receipt.reading.contents import Contents
from scope_receipt.storage import coverage
from scope_receipt.storage.records import Item, Span, joined
from scope_receipt.storage.store import CoverageStore

T = TypeVar("T")

OCR_SECONDS = 28.0  # for one picture
_OCR_START_SECONDS = 6.0  # into a call, after which no further picture is begun


class Offer(Generic[T]):
    def __init__(
        self, store: CoverageStore, result: T, spans: Sequence[Span], token: str = ""
    ) -> None:
        self.result = result
        self._store, self._spans, self._token = store, joined(spans), token
        self._gained: list[Span] = []

    def commit(self, channel: Channel) -> T:
        """It has been flushed."""
        if self._spans:
            with self._store.write() as state:
                self._gained = state.credit(self._spans, channel)
                state.release(self._token)
        return self.result

    def undo(self) -> None:
        """It was never sent, or was cancelled after all."""
        if self._spans:
            with self._store.write() as state:
                state.revoke(self._gained)
                state.release(self._token)


class Recogniser:
    """OCR for one call. With a token it claims a picture first, so that parallel readers take different ones."""

    def __init__(self, store: CoverageStore, contents: Contents, token: str = "") -> None:
        self._store, self._contents, self._token = store, contents, token
        self._started, self._has_worked = time.monotonic(), False
        self.is_available = contents.review.ocr and ocr.available()
        self.put_off: tuple[Item, int] | None = (
            None  # the first picture that is left for a later call
        )

    def __call__(self, item: Item, unit: int) -> str | None:
        if not self.is_available or unit in item.failed:
            return None
        if (known := self._contents.recognised(item, unit)) is not None:
            return known
        is_late = self._has_worked and time.monotonic() - self._started > _OCR_START_SECONDS
        if self.put_off or is_late or not self._claim(item, unit):
            self.put_off = self.put_off or (item, unit)
            return None
        self._has_worked = True
        try:
            return self._contents.recognise(item, unit, OCR_SECONDS)
        except Unreadable as error:
            self.give_up(item, unit, error)
            return None

    def give_up(self, item: Item, unit: int, cause: Unreadable) -> None:
        """Keep the cause for the report. A rescan forgets it."""
        with self._store.write() as state:
            if now := state.item(item.id):
                state.save(now._replace(failed={**now.failed, unit: str(cause)}))

    def _claim(self, item: Item, unit: int) -> bool:
        if not self._token:
            return True
        with self._store.write() as state:
            return state.claim(self._token, [Span(item.id, "ocr", *coverage.pixels_of(unit))])


def new_token() -> str:
    return os.urandom(8).hex()
