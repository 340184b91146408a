"""Image files. Each frame is a page that has no text until its pixels are read."""

from typing import BinaryIO

from scope_receipt.formats.base import page_key
from scope_receipt.formats.builder import DocumentBuilder
from scope_receipt.formats.images import pixels


def read(stream: BinaryIO, builder: DocumentBuilder) -> None:
    """Add a page for each frame. An icon is only a figure."""
    image = pixels.load(stream)
    if image.format == "ICO":
        builder.figure("an icon")
        return
    count = pixels.frame_count(image)
    # Decode a little now, so that a damaged or huge file is named by the scan.
    pixels.decode(image, frame=1, most_pixels=10_000)
    for number in range(1, count + 1):
        builder.page("", page_key(number))
