"""An SVG drawing in a document."""

from scope_receipt.formats import html
from scope_receipt.formats.draft import DocumentBuilder


def matches(data: bytes) -> bool:
    return b"<svg" in data[:4096] and data.lstrip(b"\xef\xbb\xbf \r\n\t").startswith(b"<")


def text(data: bytes, draft: DocumentBuilder) -> str:
    return html.to_text(html.decode(data), draft).strip()
