"""Finding the entries in one file on disk: itself, or its members and attachments."""

import hashlib
import io
import os
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING, BinaryIO, cast

from receipt_core import ranges
from scope_receipt import disk, formats, limits
from scope_receipt.errors import Changed
from scope_receipt.formats import plain
from scope_receipt.formats.base import Document, Unreadable, broken
from scope_receipt.models import Skipped
from scope_receipt.sources import rules
from scope_receipt.sources.folder import shown
from scope_receipt.storage import coverage
from scope_receipt.storage.cache import Cache, Extracted
from scope_receipt.storage.records import Detail, Entry, Review, SourceFile

if TYPE_CHECKING:
    from scope_receipt.sources.members import Member

UNSUPPORTED = "unsupported"


def sha256_of(stream: IO[bytes]) -> str:
    hashed = hashlib.sha256()
    stream.seek(0)
    while block := stream.read(plain.BLOCK):
        hashed.update(block)
    return hashed.hexdigest()


def open_whole(path: str) -> tuple[BinaryIO, os.stat_result, str | None]:
    """A file that cannot change unnoticed under its reader, with its status and its lasting signature."""
    descriptor, status = disk.open_regular(path)
    try:
        signature = disk.lasting_signature(status)
        if (
            status.st_size < plain.BLOCK
            and len(data := os.read(descriptor, status.st_size + 1)) == status.st_size
        ):
            return io.BytesIO(data), status, signature
    finally:
        os.close(descriptor)
    pinned = disk.PinnedFile(path)
    return io.BufferedReader(pinned, 1 << 16), pinned.status, disk.lasting_signature(pinned.status)


class Surveyor:
    def __init__(self, review: Review, cache: Cache, reader: str, files_on_disk: int = 1) -> None:
        self._review, self._cache, self._reader = review, cache, reader
        self._exclusions = rules.Exclusions(review.patterns)
        self._entries_left = limits.FILES - files_on_disk

    def survey(self, name: str) -> tuple[SourceFile, list[Entry]]:
        """One bad file is an entry with an issue, and never an error."""
        self._name, self._skipped, self._excluded = name, list[Skipped](), list[str]()
        path, location = shown(name), self._review.locate(name)
        try:
            stream, status, signature = open_whole(location)
            if status.st_size > limits.FILE_BYTES:
                return self._unopened(location, limits.TOO_LARGE, status.st_size)
            self._room = max(limits.EXPANSION * status.st_size, limits.EXPANSION_FLOOR)
            sha256 = sha256_of(stream)
            entries = list(self._entries(stream, Entry(path, name, "", status.st_size, sha256), ()))
        except OSError as error:
            return self._unopened(
                location,
                f"It cannot be opened ({error.strerror}). Fix that, or exclude or waive it.",
            )
        except Changed:
            return self._unopened(location, "It changed while it was being scanned. Scan again.")

        return SourceFile(
            name, sha256, signature, self._reader, self._skipped, self._excluded
        ), entries

    def _unopened(self, location: str, issue: str, size: int = 0) -> tuple[SourceFile, list[Entry]]:
        entry = Entry(
            shown(self._name),
            self._name,
            UNSUPPORTED,
            size,
            "",
            edition=disk.stamp(location),
            issue=issue,
        )
        return SourceFile(self._name, "", None, self._reader), [entry]

    def _entries(self, stream: IO[bytes], bare: Entry, way: tuple[str, ...]) -> Iterator[Entry]:
        """`bare` has the path, size and digest. `way` names the members that lead to it."""
        inner: dict[str, Member] = {}
        prefix = f"{bare.path}!/"
        try:
            stream.seek(0)
            is_plain = not formats.detect(stream.read(formats.sniff.HEAD_BYTES), bare.path)
            found = "text" if is_plain else formats.extract(cast(BinaryIO, stream), bare.path)
            if found == "text":
                encoding, lines, marks = plain.survey(stream)
                path, file, _, size, sha256 = bare[:5]
                yield Entry(
                    path,
                    file,
                    "text",
                    size,
                    sha256,
                    encoding,
                    "",
                    lines,
                    "lines",
                    None,
                    Detail(way, marks),
                )
                return
            from scope_receipt.sources import members

            inner = members.inside(stream, found)
            if inner and len(way) >= limits.DEPTH:
                raise Unreadable(limits.TOO_DEEP)
            added = len(inner) - (
                found == "zip" and bool(inner)
            )  # an archive gives way to its members
            if added > self._entries_left:
                raise Unreadable(limits.TOO_MANY_MEMBERS)
            self._entries_left -= added
        except Unreadable as error:
            yield bare._replace(kind=UNSUPPORTED, issue=str(error), detail=Detail(way))
            return
        if isinstance(found, Document):
            yield self._document(found, bare, way)
        elif not way and not self._review.is_folder:
            prefix = ""
        count = 0
        for name, member in inner.items():
            if not self._is_left_out(prefix, name, member):
                count += 1
                yield from self._member(member, prefix + name, (*way, name))
        if found == "zip" and not count and prefix:
            yield bare._replace(kind="zip", detail=Detail(way))

    def _document(self, document: Document, bare: Entry, way: tuple[str, ...]) -> Entry:
        edition, text = Extracted(document.units, document.pictures).dump(bare.sha256)
        self._cache.add(edition, text)
        blank = (
            coverage.text_of(unit) if unit in document.pictures else coverage.whole(unit, unit)
            for unit, said in enumerate(document.units, 1)
            if not said
        )
        return bare._replace(
            kind=document.kind,
            edition=edition,
            units=len(document.units),
            unit_name=document.unit_name,
            issue="; ".join(document.gaps) or None,
            detail=Detail(
                way, (), sorted(document.pictures), ranges.merge(blank), document.figures
            ),
        )

    def _is_left_out(self, prefix: str, name: str, member: "Member") -> bool:
        *folders, last = name.split("/")
        for depth, folder in enumerate(folders, 1):
            if reason := rules.skip_folder(folder):
                skipped = Skipped(prefix + "/".join(folders[:depth]), reason)
                self._skipped += [skipped] * (skipped not in self._skipped[-1:])
                return True
        if reason := rules.LINK if member.is_link else rules.skip_file(last, lambda: member.size):
            self._skipped.append(Skipped(prefix + name, reason))
        elif self._exclusions.match(prefix + name):
            self._excluded.append(prefix + name)
        else:
            return False
        return True

    def _member(self, member: "Member", path: str, way: tuple[str, ...]) -> Iterator[Entry]:
        bare = Entry(path, self._name, UNSUPPORTED, member.size, "", detail=Detail(way))
        try:
            if member.size > min(limits.FILE_BYTES, self._room):
                raise Unreadable(
                    limits.TOO_LARGE if member.size > limits.FILE_BYTES else limits.EXPANDS
                )
            self._room -= max(member.size, limits.LEAST_MEMBER_BYTES)
            stream = member.open()
            bare = bare._replace(sha256=sha256_of(stream))
        except Changed:
            raise
        except Exception as error:  # zipfile and the decompressors raise a dozen kinds
            issue = error if isinstance(error, Unreadable) else broken("member", error)
            yield bare._replace(edition=member.stamp, issue=str(issue))
        else:
            yield from self._entries(stream, bare, way)
