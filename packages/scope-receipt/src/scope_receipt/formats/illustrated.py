"""Markdown and SVG. Their source holds all their words, unless it embeds a picture as a `data:` address."""

import re
from typing import BinaryIO

from scope_receipt.formats.base import MB, PlainText
from scope_receipt.formats.draft import DocumentBuilder

MAX_BYTES = 50 * MB


def read(stream: BinaryIO, draft: DocumentBuilder) -> None:
    data = stream.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES or b";base64," not in data:
        raise PlainText
    from scope_receipt.formats import html, plain

    source = plain.decode(data).replace("\0", "")
    if (text := html.inline_data(source, draft)) == source:
        raise PlainText
    # Without their marks the pictures are listed at the end, so lines keep their numbers.
    draft.write(re.sub("\0[0-9]+\0", "", text), keep_blank=True)
