"""`view`: an image of a page or a picture, for what OCR cannot read."""

from collections.abc import Sequence

from receipt_core.budget import json_size
from receipt_core.errors import ReceiptError
from scope_receipt import formats
from scope_receipt.models import View
from scope_receipt.reading.offer import Offer, Request
from scope_receipt.storage import positions
from scope_receipt.storage.records import FileProgress


def offer_view(
    request: Request, document: FileProgress, page: int | None, max_bytes: int
) -> Offer[View]:
    """Offer a page or the nth picture, by default the first whose pixels are unread."""
    file = document.file
    viewable: Sequence[int] = file.detail.pictures
    if file.unit_name == "pages":
        viewable = range(1, file.units + 1)
    if not viewable:
        raise ReceiptError(f"{file.path} has no page or picture to look at.")
    unseen = document.unseen_pictures()
    if page is None:
        page = viewable.index(unseen[0]) + 1 if unseen else 1
    if not 1 <= page <= len(viewable):
        raise ReceiptError(f"{file.path} has {len(viewable):,} to look at, counted from 1.")

    unit = viewable[page - 1]
    png = formats.preview(request.contents.png(document, unit, whole_page=True))
    text = next(request.contents.text(document).units(unit, 0, max_bytes))
    left = len(set(unseen) - {unit})
    view = View(file.path, page, text, left, png)
    if json_size(view.to_dict()) > max_bytes:
        view = View(file.path, page, None, left, png)
    spans = []
    # An image does not show comments or hidden text, so typed text counts only if it comes along.
    if view.text:
        spans.append(document.span("text", *positions.text_of(unit)))
    spans.append(document.span("image", *positions.pixels_of(unit)))
    return Offer(request, view, spans)
