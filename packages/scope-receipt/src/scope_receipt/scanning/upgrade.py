"""Bringing a scan by an earlier release up to date, since readers learn to find more text."""

import time
from collections import defaultdict
from importlib.util import find_spec

from scope_receipt import formats
from scope_receipt.scanning.carry_over import LastScan
from scope_receipt.scanning.file_scanner import FileScanner, Found
from scope_receipt.sources import open_source
from scope_receipt.storage.cache import TextCache
from scope_receipt.storage.records import FileProgress, Fingerprint
from scope_receipt.storage.store import CoverageStore
from scope_receipt.storage.transaction import StoredScan

SECONDS = 10.0  # for one call, after which no further file is begun


def upgrade(store: CoverageStore) -> None:
    """Open the files that older readers scanned, and keep coverage where the text is the same.

    The scope stays as it was. What is not reached in time waits for the next call or scan, and the
    report counts it as unread meanwhile.
    """
    with store.read() as stored:
        before = stored.scan()
    found = _scan_outdated(store, before)
    if not found:
        return
    with store.write() as stored:
        latest = stored.scan()
        if latest.settings.run_id == before.settings.run_id:
            stored.replace_scan(_merged(latest, found))


def _scan_outdated(store: CoverageStore, scan: StoredScan) -> dict[str, Found]:
    deadline = time.monotonic() + SECONDS
    source = open_source(scan.settings, store.state)
    cache = TextCache(store.state, scan.settings.cache)
    by_path = {document.file.path: document.file for document in scan.documents}
    scanner = FileScanner(scan.settings, source, cache, by_path, len(scan.source_files))
    stamps = {file.source_name: file.text_digest for file in by_path.values() if not file.sha256}
    # Without the extra these would come out unreadable, and lose their coverage for nothing.
    must_wait = set()
    if not find_spec("pymupdf"):
        must_wait = {file.source_name for file in by_path.values() if file.kind == "pdf"}

    found = {}
    for file in scan.source_files:
        if file.readers_version == formats.READERS_VERSION or file.name in must_wait:
            continue
        fingerprint = Fingerprint(file.name, file.sha256, file.signature, stamps.get(file.name, ""))
        if source.is_unchanged(fingerprint):
            found[file.name] = scanner.scan(file.name)
        if time.monotonic() > deadline:
            break
    cache.flush()
    return found


def _merged(scan: StoredScan, found: dict[str, Found]) -> StoredScan:
    """Return the scan with what was found in place of the outdated records of the same files."""
    last_scan = LastScan(scan)
    inside = defaultdict(list)
    for document in scan.documents:
        inside[document.file.source_name].append(document)
    source_files = []
    documents: list[FileProgress] = []
    for file in scan.source_files:
        if file.name in found and file.readers_version != formats.READERS_VERSION:
            source_files.append(found[file.name].source_file)
            documents += last_scan.carry_over(found[file.name])
        else:
            source_files.append(file)
            documents += inside[file.name]
    settings = scan.settings
    if all(file.readers_version == formats.READERS_VERSION for file in source_files):
        settings = settings._replace(readers_version=formats.READERS_VERSION)
    return StoredScan(settings, source_files, documents, scan.dropped)
