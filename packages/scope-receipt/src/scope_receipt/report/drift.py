"""How the source differs from the scan."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from scope_receipt.sources.base import Source, display_path
from scope_receipt.storage.cache import TextCache
from scope_receipt.storage.records import Fingerprint, ScannedFile, SourceFile
from scope_receipt.storage.transaction import StoredScan


@dataclass
class Drift:
    """The paths of the documents that differ. A removed document is a changed one too."""

    changed: set[str] = field(default_factory=set)
    added: set[str] = field(default_factory=set)
    removed: set[str] = field(default_factory=set)
    # The same as before, but in an archive that has changed, so that reading them takes a scan.
    repacked: set[str] = field(default_factory=set)

    def __bool__(self) -> bool:
        return bool(self.changed or self.added or self.removed)


def find_drift(scan: StoredScan, source: Source, present: Iterable[str], state: Path) -> Drift:
    """Compare a scan with its source, of which `present` names the files."""
    inside = defaultdict(list)
    for document in scan.documents:
        inside[document.file.source_name].append(document.file)
    unscanned = set(present)
    drift = Drift()
    for file in scan.source_files:
        documents = inside[file.name]
        paths = [document.path for document in documents]
        if file.name not in unscanned:
            drift.removed.update(paths)
            drift.changed.update(paths)
            continue
        unscanned.remove(file.name)
        if source.is_unchanged(_fingerprint(file, documents)):
            continue
        if documents and not any(document.detail.member_path for document in documents):
            drift.changed.update(paths)
        else:
            _compare_members(drift, documents, _documents_now(scan, source, file.name, state))
    drift.added.update(map(display_path, unscanned))
    return drift


def _fingerprint(file: SourceFile, documents: Sequence[ScannedFile]) -> Fingerprint:
    stamp = documents[0].text_digest if documents else ""
    return Fingerprint(file.name, file.sha256, file.signature, stamp)


def _documents_now(scan: StoredScan, source: Source, name: str, state: Path) -> list[ScannedFile]:
    # Deferred, as it loads the document readers, and an archive seldom changes.
    from scope_receipt.scanning.file_scanner import FileScanner  # noqa: PLC0415

    no_cache = TextCache(state, is_enabled=False)
    return FileScanner(scan.settings, source, no_cache, earlier={}, listed=1).scan(name).documents


def _compare_members(drift: Drift, before: list[ScannedFile], now: list[ScannedFile]) -> None:
    unmatched = {document.path: document for document in now}
    for old in before:
        new = unmatched.pop(old.path, None)
        if not new:
            drift.removed.add(old.path)
        if new and new.has_same_bytes(old):
            drift.repacked.add(old.path)
        else:
            drift.changed.add(old.path)
    drift.added.update(unmatched)
