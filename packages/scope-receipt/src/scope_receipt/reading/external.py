"""Crediting lines that another program showed, such as a client's own file reader."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from scope_receipt.errors import Changed
from scope_receipt.sources.folder import shown
from scope_receipt.storage import coverage
from scope_receipt.storage.cache import Cache
from scope_receipt.storage.records import Span, joined
from scope_receipt.storage.store import CoverageStore


def credit_shown(store: CoverageStore, file: Path, lines: Mapping[int, str]) -> None:
    """`lines` are by number, without their ends. Only those that match the scanned file count."""
    with store.read() as state:
        review, file = state.review, file.resolve()
        if not lines or not file.is_relative_to(review.source):
            return
        item = state.find(
            shown(file.relative_to(review.source).as_posix() if review.is_folder else file.name)
        )
    if not item or item.entry.kind != "text" or item.entry.detail.members:
        return
    from scope_receipt.reading.contents import (
        Contents,  # only now, as most reads are of files outside the scan
    )

    spans = []
    with suppress(Changed):
        units = Contents(review, Cache(store.state, False)).units(item)
        for number, line in sorted(lines.items()):
            said = line.removesuffix("\r").removeprefix("\ufeff" * (number == 1))
            if (
                1 <= number <= item.entry.units
                and next(units(number, 0, len(said) + 2)).removesuffix("\n") == said
            ):
                spans.append(Span(item.id, "text", *coverage.whole(number, number)))
    if spans:
        with store.write() as state:
            state.credit(joined(spans), "hook")
