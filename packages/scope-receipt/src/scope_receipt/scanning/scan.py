"""A scan: list the source, survey what is new or changed, and keep the coverage of all else."""

import os
import uuid
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.util import find_spec
from pathlib import Path

from receipt_core.console import Progress
from receipt_core.digest import digest
from receipt_core.errors import ReceiptError
from scope_receipt import disk, limits
from scope_receipt.errors import NotScanned
from scope_receipt.models import Inventory
from scope_receipt.scanning.inventory import Surveyor
from scope_receipt.sources import rules
from scope_receipt.sources.folder import list_source
from scope_receipt.storage.cache import Cache
from scope_receipt.storage.records import WHOLE_FILE, Entry, Review, SourceFile
from scope_receipt.storage.store import CoverageStore

_READERS = 1  # raise it when a format finds other text than before, so that a rescan looks again


def scan(
    store: CoverageStore,
    source: Path,
    excludes: Sequence[str],
    fresh: bool,
    ocr: bool,
    cached: bool,
    progress: Progress | None,
) -> Inventory:
    if not os.path.exists(source):
        raise ReceiptError(f"There is no file or folder {source}.")
    source, now = source.resolve(), datetime.now(UTC).isoformat(timespec="seconds")
    if source.is_relative_to(store.state):
        raise ReceiptError(f"{source} is in the state folder. Name another one with --state.")
    globs = tuple(dict.fromkeys(excludes))
    review = Review(
        str(uuid.uuid4()), now, source, source.is_dir(), globs, rules.translate(globs), ocr, cached
    )
    listing = list_source(review, store.state)
    known = {} if fresh else _known(store, source)
    cache = Cache(store.state, cached)
    reader = digest(repr([_READERS, find_spec("pymupdf") is not None, review.patterns]))[:12]
    surveyor = Surveyor(review, cache, reader, len(listing.files))
    files, entries = [], []
    for done, name in enumerate(listing.files):
        file, found = known.get(name) or (None, [])
        if (
            not file
            or file.reader != reader
            or not disk.is_as_signed(review.locate(name), file.signature)
        ):
            file, found = surveyor.survey(name)
        files.append(file)
        entries += found
        if progress:
            progress(done, len(listing.files))
    if len(entries) > limits.FILES:
        raise limits.TooManyFiles
    if not entries:
        left_out = " but those that are skipped or excluded" * bool(
            listing.skipped or listing.excluded or files
        )
        raise ReceiptError(f"{source} holds no files{left_out}.")
    entries = _with_distinct_paths(entries)
    with store.write() as state:
        state.replace(review, files, entries, fresh)
    cache.keep_only({entry.edition for entry in entries if entry.units} - {""})
    return Inventory.of(review.run_id, entries, *listing.left_out(files))


def _known(store: CoverageStore, source: Path) -> dict[str, tuple[SourceFile, list[Entry]]]:
    try:
        with store.read() as state:
            if state.review.source != source:
                return {}
            items, entries = state.items(), defaultdict(list)
            for item in items:
                entries[item.entry.file].append(item.entry)
            # What could not be read is tried again, as its cause may have been put right.
            again = {
                item.entry.file for item in items if item.entry.issue or WHOLE_FILE in item.failed
            }
            return {
                file.name: (file, entries[file.name])
                for file in state.files()
                if file.name not in again
            }
    except NotScanned:
        return {}


def _with_distinct_paths(entries: list[Entry]) -> list[Entry]:
    """A folder named `a.zip!` could otherwise hide the members of `a.zip`."""
    if len({entry.path for entry in entries}) == len(entries):
        return entries
    from scope_receipt.sources.members import uniquely_named

    return [
        entry._replace(path=path)
        for path, entry in uniquely_named((e.path, e) for e in entries).items()
    ]
