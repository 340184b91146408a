"""An SVG drawing in a document."""

from scope_receipt.formats.builder import DocumentBuilder
from scope_receipt.formats.web import html


def matches(data: bytes) -> bool:
    """Tell whether these bytes start an SVG drawing."""
    return b"<svg" in data[:4096] and data.lstrip(b"\xef\xbb\xbf \r\n\t").startswith(b"<")


def to_text(data: bytes, builder: DocumentBuilder) -> str:
    """Return the words of a drawing."""
    return html.to_text(html.decode(data), builder).strip()
