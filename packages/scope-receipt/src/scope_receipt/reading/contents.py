"""Getting at the text and pixels of an entry, and making sure that they are what the scan found."""

import io
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import IO, TYPE_CHECKING, BinaryIO, cast

from scope_receipt import disk, formats
from scope_receipt.errors import Changed
from scope_receipt.formats import ocr, plain
from scope_receipt.formats.base import Document, Unreadable, page_key
from scope_receipt.scanning.inventory import open_whole, sha256_of
from scope_receipt.storage.cache import Cache, Extracted
from scope_receipt.storage.records import Item, Review

if TYPE_CHECKING:
    from scope_receipt.sources.members import Member

Units = Callable[
    [int, int, int], Iterator[str]
]  # from a unit and a character of it on, each cut to a length


class Contents:
    """It remembers the last things that it opened, and so belongs to one thread."""

    def __init__(self, review: Review, cache: Cache) -> None:
        self.review = review
        self._cache = cache
        self._file: tuple[str, str | None, BinaryIO] = (
            "",
            None,
            io.BytesIO(),
        )  # its name, signature and content
        self._members = lru_cache(maxsize=4)(self._list_members)
        self._last: tuple[int, Units, Extracted | None] | None = None
        self._recognised: dict[tuple[str, str], str] = {}

    def check(self, item: Item) -> None:
        """Raises `Changed` unless the file on disk is the one that was scanned."""
        name, location = item.entry.file, self.review.locate(item.entry.file)
        if self._file[0] == name and disk.is_as_signed(location, self._file[1]):
            return
        try:
            stream, _, signature = open_whole(location)
        except OSError:
            raise Changed(location) from None
        is_vouched = signature and signature == item.signature and disk.SIGNATURES_SEE_EVERY_EDIT
        if not is_vouched and sha256_of(stream) != item.file_sha256:
            raise Changed(location)
        self._file = name, signature, stream
        if not self._last or self._last[0] != item.id or not self._last[2]:
            self._last = None
        self._members.cache_clear()

    def units(self, item: Item) -> Units:
        return self._load(item)[1]

    def png(self, item: Item, unit: int, with_typed_text: bool) -> bytes:
        extracted = self._load(item)[2]
        is_page = with_typed_text and item.entry.unit_name == "pages"
        key = page_key(unit) if is_page or not extracted else extracted.pictures[unit]
        return formats.render(self._open(item), item.entry.path, key)

    def recognised(self, item: Item, unit: int) -> str | None:
        """What OCR has read there before, if it has."""
        key = item.entry.edition, str(unit)
        return self._recognised[key] if key in self._recognised else self._cache.get(*key)

    def recognise(self, item: Item, unit: int, seconds: float) -> str:
        """Raises `Unreadable` for a picture that has to be looked at."""
        text = ocr.read(self.png(item, unit, False), seconds)
        self._recognised = {(item.entry.edition, str(unit)): text}
        self._cache.add(item.entry.edition, text, str(unit))
        self._cache.flush()
        return text

    def _load(self, item: Item) -> tuple[int, Units, Extracted | None]:
        self.check(item)
        if not self._last or self._last[0] != item.id:
            extracted = None if item.entry.kind == "text" else self._extract(item)
            self._last = (
                item.id,
                _units_of(extracted) if extracted else self._lines(item),
                extracted,
            )
        return self._last

    def _lines(self, item: Item) -> Units:
        entry, stream = item.entry, self._open(item)

        def fetch(offset: int, size: int) -> bytes:
            stream.seek(offset)
            return stream.read(size)

        marks = [plain.Mark._make(mark) for mark in entry.detail.marks]
        return plain.Lines(plain.Layout(entry.encoding, entry.units, marks), fetch).units

    def _extract(self, item: Item) -> Extracted:
        entry = item.entry
        if cached := self._cache.extracted(entry.edition):
            return cached
        document = formats.extract(self._open(item), entry.path)
        if isinstance(document, Document):
            edition, text = (extracted := Extracted(document.units, document.pictures)).dump(
                entry.sha256
            )
            if edition == entry.edition:
                self._cache.add(edition, text)
                self._cache.flush()
                return extracted
        raise Unreadable("its text now comes out differently than at the scan; scan again")

    def _open(self, item: Item) -> BinaryIO:
        return cast(BinaryIO, self._stream(tuple(item.entry.detail.members)))

    def _stream(self, way: tuple[str, ...]) -> IO[bytes]:
        return self._members(way[:-1])[way[-1]].open() if way else self._file[2]

    def _list_members(self, way: tuple[str, ...]) -> "dict[str, Member]":
        from scope_receipt.sources import members

        stream = self._stream(way)
        return members.inside(
            stream, formats.extract(cast(BinaryIO, stream), way[-1] if way else self._file[0])
        )


def _units_of(extracted: Extracted) -> Units:
    def units(first: int, offset: int, limit: int) -> Iterator[str]:
        for index in range(first - 1, len(extracted.units)):
            yield extracted.units[index][offset : offset + limit]
            offset = 0

    return units
