"""`next`: as much unread text as fits, across files, and different text for each reader."""

import time
from collections.abc import Iterator
from dataclasses import replace

from receipt_core.budget import json_size
from receipt_core.errors import ReceiptError
from receipt_core.ranges import Range
from scope_receipt.errors import Changed
from scope_receipt.formats.base import Unreadable
from scope_receipt.models import Batch, Part
from scope_receipt.reading.chunks import Piece, pieces
from scope_receipt.reading.contents import Contents
from scope_receipt.reading.offer import Offer, Recogniser, new_token
from scope_receipt.storage.coverage import Pending
from scope_receipt.storage.records import WHOLE_FILE, Item, Span, joined, path_key
from scope_receipt.storage.store import CoverageStore

_PAGE = 50  # items fetched at once
_WAIT_SECONDS = 1.0  # for other readers to flush, when they hold all that is left
_EMPTY = (
    json_size(Batch((), False).to_dict()) + 80
)  # with room for the closing line of the text form


def offer_next(
    store: CoverageStore, contents: Contents, under: str, max_bytes: int
) -> Offer[Batch]:
    """Text is gathered outside any transaction and then claimed. Whoever loses that race gathers again."""
    token, patience = new_token(), time.monotonic() + _WAIT_SECONDS
    recogniser = Recogniser(store, contents, token)
    while True:
        with store.read() as state:
            if under and not state.has_any_under(under):
                raise ReceiptError(f"The scan has nothing under {under}.")
            held = state.held(token)
        filling = _Filling(contents, recogniser, max_bytes)
        is_drained = all(
            filling.take(item, held.get(item.id, [])) for item in _pending(store, under, recogniser)
        )
        if not filling.spans and filling.is_shared and time.monotonic() < patience:
            time.sleep(0.05)
            continue
        with store.write() as state:
            if state.claim(token, joined(filling.spans)):
                state.count_read()
                done = is_drained and not filling.is_shared and not recogniser.put_off
                return Offer(store, Batch(tuple(filling.parts), done), filling.spans, token)


def _pending(store: CoverageStore, under: str, recogniser: Recogniser) -> Iterator[Item]:
    seen: set[int] = set()  # another reader may move an item from one list to the next as we go
    for kind in (Pending.TEXT, Pending.PIXELS)[: 1 + recogniser.is_available]:
        after = ("", 0)
        while True:
            with store.read() as state:
                items = state.pending(kind, under, after, _PAGE)
            yield from (item for item in items if item.id not in seen)
            seen.update(item.id for item in items)
            if len(items) < _PAGE:
                break
            after = path_key(items[-1].entry.path), items[-1].id


class _Filling:
    def __init__(self, contents: Contents, recogniser: Recogniser, max_bytes: int) -> None:
        self.parts: list[Part] = []
        self.spans: list[Span] = []
        self.is_shared = False  # another reader holds some of what is left
        self._contents, self._recogniser = contents, recogniser
        self._capacity = self._room = max_bytes - _EMPTY

    def take(self, item: Item, held: list[Range]) -> bool:
        """Add what is unread of an item. False once there is no more room."""
        self.is_shared |= bool(held)
        try:
            for gap in item.gaps(held):
                units = self._contents.units(item)
                if not all(
                    self._add(item, piece)
                    for piece in pieces(item, units, gap, self._capacity, self._recogniser)
                ):
                    return False
        except Changed:
            pass  # the report finds that out for itself
        except Unreadable as error:
            self._recogniser.give_up(item, WHOLE_FILE, error)
        return True

    def _add(self, item: Item, piece: Piece) -> bool:
        entry, kind = item.entry, piece.span.kind
        part = Part(entry.path, piece.unit, piece.unit, "", kind)
        last = self.parts[-1] if self.parts else None
        is_next = last and last.path == entry.path and self.spans[-1].last + 1 == piece.span.first
        joins = last and is_next and last.kind == kind == "text" and entry.unit_name == "lines"
        heading = (
            json_size(replace(part, end=entry.units).to_dict()) + 1
            if piece.text and not joins
            else 0
        )
        whole = piece
        if heading + piece.size > self._room:
            if self.parts and piece.size + len(entry.path) < self._capacity - 100:
                return False  # it will fit the next result whole
            if not (start := piece.cut(self._room - heading)):
                if not self.parts:
                    raise ReceiptError(
                        f"The path {entry.path[:200]}… leaves no room for text. Raise --max-bytes."
                    )
                return False
            piece = start
        self._room -= heading + piece.size
        self.spans.append(piece.span)
        if last and joins:
            self.parts[-1] = Part(last.path, last.start, piece.unit, last.text + piece.text)
        elif piece.text:
            self.parts.append(replace(part, text=piece.text))
        return piece is whole
