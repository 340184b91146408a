"""Crediting lines that another program showed, such as a client's own file reader."""

from collections.abc import Iterator, Mapping

from scope_receipt.errors import Changed
from scope_receipt.reading.contents import Contents, Text
from scope_receipt.storage import positions
from scope_receipt.storage.records import PLAIN_TEXT, FileProgress, Span, join_spans
from scope_receipt.storage.store import CoverageStore


def credit_shown(store: CoverageStore, document: FileProgress, lines: Mapping[int, str]) -> None:
    """Credit those lines of a plain file that match it. They are by number, without their ends."""
    if document.file.kind != PLAIN_TEXT:
        return
    contents = Contents(store.settings(), store.state)
    try:
        spans = join_spans(_matching(document, contents.text(document), lines))
    except Changed:
        return
    if spans:
        with store.write() as stored:
            stored.credit(spans, "hook")


def _matching(document: FileProgress, text: Text, lines: Mapping[int, str]) -> Iterator[Span]:
    for number, line in sorted(lines.items()):
        if not 1 <= number <= document.file.units:
            continue
        shown = line.removesuffix("\r")
        if number == 1:
            shown = shown.removeprefix("\N{BYTE ORDER MARK}")
        # Two more characters are enough to tell a line that was cut from one that ends there.
        actual = next(text.units(number, 0, len(shown) + 2))
        if actual.removesuffix("\n") == shown:
            yield document.span("text", *positions.whole(number, number))
