"""Image files. Each frame is a page with no text until its pixels are read."""

from typing import BinaryIO

from scope_receipt.formats import pixels
from scope_receipt.formats.base import page_key
from scope_receipt.formats.draft import DocumentBuilder


def read(stream: BinaryIO, draft: DocumentBuilder) -> None:
    image = pixels.load(stream)
    if image.format == "ICO":
        draft.figures += 1
        return
    count = pixels.frame_count(image)
    pixels.decode(
        image, 1, 10_000
    )  # a damaged or huge file is named now, not when it is first read
    for number in range(1, count + 1):
        draft.page("", page_key(number))
