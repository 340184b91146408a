"""`read` and `view`: the units or the picture that a caller names."""

from receipt_core import ranges
from receipt_core.budget import json_size
from receipt_core.errors import ReceiptError
from receipt_core.text import plural
from scope_receipt import formats
from scope_receipt.models import Passage, View
from scope_receipt.reading.chunks import Piece, pieces
from scope_receipt.reading.contents import Contents
from scope_receipt.reading.offer import Offer, Recogniser
from scope_receipt.storage import coverage
from scope_receipt.storage.records import Item, Span
from scope_receipt.storage.store import CoverageStore

DEFAULT_LINES = 80
_NOTE_BYTES = 260
_SHOWN = 4  # ranges in a note


def offer_read(
    store: CoverageStore,
    contents: Contents,
    item: Item,
    start: int,
    end: int | None,
    offset: int | None,
    max_bytes: int,
) -> Offer[Passage]:
    entry = item.entry
    is_paged = entry.unit_name == "pages"
    place = (
        coverage.position(start) if offset is None else coverage.from_cursor(offset, entry.units)
    )
    first = coverage.locate(place)[0]
    if not 1 <= first <= entry.units:
        raise ReceiptError(
            f"{entry.path} has {plural(entry.units, entry.unit_name[:-1])}, counted from 1."
        )
    if end is None:  # a read that is continued by its offset ends where it would have
        end = max(first, start + (0 if is_paged else DEFAULT_LINES - 1))
    if end < first:
        raise ReceiptError(f"The end, {end}, is before the start, {first}.")
    within = place, coverage.whole(first, min(end, entry.units))[1]
    room = (
        max_bytes
        - _NOTE_BYTES
        - json_size(Passage(entry.path, first, entry.units, "", (), 2**53).to_dict())
    )
    recogniser = Recogniser(store, contents)
    texts, spans, resume = [], list[Span](), None
    for piece in pieces(item, contents.units(item), within, max_bytes, recogniser):
        marker = _marker(piece, is_paged)
        spare = room - json_size(marker) - len(f"{piece.unit},")
        if recogniser.put_off or piece.size > spare:
            resume = piece.span.first
            if spans or recogniser.put_off or not (cut := piece.cut(spare)):
                break
            piece, resume = cut, cut.span.last + 1
        room = spare - piece.size + len('""')
        texts.append(marker + piece.text)
        spans.append(piece.span)
        if resume:
            break
    if recogniser.put_off:
        resume = coverage.pixels_of(recogniser.put_off[1])[0]
    last = coverage.locate(spans[-1].last)[0] if spans else first
    unread = coverage.missing_units([*item.covered, *(span[2:] for span in spans)], first, last)
    observed = tuple(
        unit for low, high in ranges.missing(unread, (first, last)) for unit in range(low, high + 1)
    )
    note = _note(item, unread, resume)
    cursor = resume and coverage.to_cursor(resume, entry.units)
    return Offer(
        store, Passage(entry.path, first, last, "".join(texts), observed, cursor, note), spans
    )


def _marker(piece: Piece, is_paged: bool) -> str:
    if coverage.locate(piece.span.first)[1] % coverage.PIXELS:  # it goes on from an earlier result
        return ""
    if piece.span.kind == "ocr":
        return "[Read by OCR]\n"
    return f"--- Page {piece.unit} ---\n" if is_paged else ""


def _note(item: Item, unread: list[ranges.Range], resume: int | None) -> str | None:
    notes, noun, cut_unit = [], item.entry.unit_name[:-1], coverage.locate(resume or 0)[0]
    if resume:
        cursor = coverage.to_cursor(resume, item.entry.units)
        notes.append(
            f"Cut {'before' if cursor == cut_unit else 'inside'} {noun} {cut_unit}: go on with offset {cursor}."
        )
    pictures = set(item.entry.detail.pictures) - {cut_unit}
    if unseen := ranges.merge(
        (unit, unit) for unit in pictures if coverage.overlaps(unread, (unit, unit))
    ):
        notes.append(
            f"The pixels of {noun} {ranges.show(unseen[:_SHOWN])} are unread: use scope_view."
        )
    return " ".join(notes) or None


def offer_view(
    store: CoverageStore, contents: Contents, item: Item, page: int | None, max_bytes: int
) -> Offer[View]:
    """In a document without pages, `page` counts its pictures."""
    entry = item.entry
    viewable = range(1, entry.units + 1) if entry.unit_name == "pages" else entry.detail.pictures
    unseen = item.unseen_pictures()
    if not viewable:
        raise ReceiptError(f"{entry.path} has no page or picture to look at.")
    if page is None:
        page = viewable.index(unseen[0]) + 1 if unseen else 1
    if not 1 <= page <= len(viewable):
        raise ReceiptError(f"{entry.path} has {len(viewable):,} to look at, counted from 1.")
    unit = viewable[page - 1]
    png = formats.preview(contents.png(item, unit, with_typed_text=True))
    # An image does not show comments or hidden text, so a page's typed text counts only if it comes along.
    left, text = len(set(unseen) - {unit}), next(contents.units(item)(unit, 0, max_bytes))
    fits = json_size(View(entry.path, page, text, left, b"").to_dict()) <= max_bytes
    spans = [Span(item.id, "text", *coverage.text_of(unit))] * bool(fits and text)
    spans.append(Span(item.id, "image", *coverage.pixels_of(unit)))
    return Offer(store, View(entry.path, page, text if fits else None, left, png), spans)
