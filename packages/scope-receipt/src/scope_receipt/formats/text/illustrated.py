"""Markdown and SVG, whose source holds all their words unless it embeds a `data:` picture."""

from typing import BinaryIO

from scope_receipt.formats.base import MB, PlainText
from scope_receipt.formats.builder import MARK, DocumentBuilder
from scope_receipt.formats.decoding import decode_text
from scope_receipt.formats.web.data_urls import take_data_urls

MAX_BYTES = 50 * MB


def read(stream: BinaryIO, builder: DocumentBuilder) -> None:
    """Write the source without its embedded data. Raises `PlainText` if it has none."""
    data = stream.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES or b";base64," not in data:
        raise PlainText
    source = decode_text(data).replace("\0", "")
    text = take_data_urls(source, builder)
    if text == source:
        raise PlainText
    # Without their marks the pictures are listed at the end, so lines keep their numbers.
    builder.write(MARK.sub("", text), keep_blank=True)
