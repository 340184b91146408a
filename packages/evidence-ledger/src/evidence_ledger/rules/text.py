"""Which text may be stored, and in what form."""

from receipt_core.errors import ReceiptError

MAX_ENTRY_BYTES = 64 << 10  # of its text and source together
MAX_NAME_BYTES = 1000  # of a session's name or a query


def storable(text: str, what: str, max_bytes: int = MAX_ENTRY_BYTES) -> str:
    """Return the text if SQLite can hold it within the limit. `what` names it in errors."""
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        raise ReceiptError(f"The {what} is not valid Unicode.") from None
    if "\0" in text:
        raise ReceiptError(f"The {what} holds a NUL character.")
    if size <= max_bytes:
        return text
    limit = f"{max_bytes:,} bytes"
    if max_bytes == MAX_ENTRY_BYTES:
        limit = "64 KB. Cite a file instead of pasting it"
    raise ReceiptError(f"The {what} is too large: {size:,} bytes, and the limit is {limit}.")


def optional_text(text: str | None, what: str) -> str | None:
    """Return the text with its secrets redacted, or None if it is blank."""
    from receipt_core.redact import redact  # noqa: PLC0415 (slow, and hooks seldom need it)

    if not text or text.isspace():
        return None
    return redact(storable(text, what))


def required_text(text: str) -> str:
    """Return an entry's text with its secrets redacted, and refuse a blank one."""
    content = optional_text(text, "text")
    if not content:
        raise ReceiptError("The text is empty.")
    return content
