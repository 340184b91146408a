"""What a new scan keeps of the last one: coverage, waivers, and what was never read."""

from collections.abc import Iterable, Iterator, Sequence

from scope_receipt import formats
from scope_receipt.models import Skipped
from scope_receipt.scanning.file_scanner import Found
from scope_receipt.storage import positions
from scope_receipt.storage.records import Coverage, DroppedFile, FileProgress, ScannedFile
from scope_receipt.storage.transaction import StoredScan


class LastScan:
    """The scan that a new one replaces. Without one, every document starts unread."""

    def __init__(self, stored: StoredScan | None) -> None:
        self._by_path: dict[str, FileProgress] = {}
        self._outdated: set[str] = set()  # the source's files that older readers scanned
        self._dropped: Sequence[DroppedFile] = ()
        if stored:
            self._by_path = {document.file.path: document for document in stored.documents}
            self._dropped = stored.dropped
            for file in stored.source_files:
                if file.readers_version != formats.READERS_VERSION:
                    self._outdated.add(file.name)

    def carry_over(self, found: Found) -> Iterator[FileProgress]:
        """Yield the documents that were found, each with as much of its coverage as still holds."""
        source_file = found.source_file
        for file in found.documents:
            old = self._by_path.get(file.path)
            if old and old.file.has_same_text(file):
                file_id = old.id
                coverage = self._kept(old, file)
            else:
                file_id = None
                coverage = self._started_again(old, file, source_file.sha256)
            yield FileProgress(file_id, file, source_file.sha256, source_file.signature, coverage)

    def dropped(
        self, documents: Sequence[FileProgress], excluded: Iterable[str], skipped: Iterable[Skipped]
    ) -> list[DroppedFile]:
        """Return the documents that have left unread, now or before, and have not come back."""
        if not self._by_path:
            return []
        left_out = dict.fromkeys(excluded, "excluded")
        left_out |= {each.path: "skipped" for each in skipped}
        paths = set()
        digests = set()
        for document in documents:
            paths.add(document.file.path)
            paths.update(_containers(document.file.path))
            digests.add(document.file.sha256)
        digests.discard("")

        unread = {file.path: file.sha256 for file in self._dropped}
        for path, old in self._by_path.items():
            if path not in paths and (old.file.issue or old.missing_units()):
                unread[path] = old.file.sha256
        dropped = []
        for path, sha256 in sorted(unread.items()):
            if path not in paths and sha256 not in digests:
                dropped.append(DroppedFile(path, _why_gone(path, left_out), sha256))
        return dropped

    def _kept(self, old: FileProgress, file: ScannedFile) -> Coverage:
        """Return the coverage of a document whose text is the same. What failed is tried again."""
        coverage = old.coverage._replace(failures={})
        if file.source_name not in self._outdated:
            if (old.file.issue is None) != (file.issue is None):
                return coverage._replace(waiver=None)  # it was given for another state of things
            return coverage
        if "ocr" not in coverage.kinds:
            return coverage
        # Older readers may have called a picture read when OCR had passed over some of it.
        pixels = [positions.pixels_of(unit) for unit in file.detail.pictures]
        return coverage._replace(
            covered=positions.without(coverage.covered, pixels),
            kinds=[kind for kind in coverage.kinds if kind == "text"],
            ocr_units=(),
            was_reset=True,
        )

    def _started_again(
        self, old: FileProgress | None, file: ScannedFile, source_sha256: str
    ) -> Coverage:
        """Return the coverage of a document that is new, or whose text is not the same."""
        coverage = Coverage(file.detail.blank)
        if old and old.file.has_same_bytes(file):
            was_begun = bool(old.coverage.channels) or old.coverage.was_reset
            coverage = coverage._replace(was_reset=was_begun)
        if file.source_name not in self._outdated:
            return coverage
        # An upgrade takes no waiver away, even from an archive that could not be opened before.
        for path in (file.path, *_containers(file.path), file.source_name):
            waived = self._by_path.get(path)
            if waived and waived.file.sha256 and waived.source_sha256 == source_sha256:
                return coverage._replace(waiver=waived.coverage.waiver)
        return coverage


def _containers(path: str) -> Iterator[str]:
    """Yield the paths of the archives and documents that a member is in, the innermost first."""
    while "!/" in path:
        path, _, _ = path.rpartition("!/")
        yield path


def _why_gone(path: str, left_out: dict[str, str]) -> str:
    """Return why a path, or a folder or archive above it, is left out. Otherwise it was removed."""
    while path:
        for spelling in (path, f"{path}/", path.removesuffix("!")):
            if spelling in left_out:
                return left_out[spelling]
        path, _, _ = path.rpartition("/")
    return "removed"
