"""`file:PATH[#10-20]`: lines of a project's file, followed when they move."""

import os
import stat
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any
from zlib import crc32

from receipt_core import ranges
from receipt_core.budget import clip
from receipt_core.citations import Citation, Pin, Standing
from receipt_core.digest import digest, digest_file
from receipt_core.errors import ReceiptError, describe
from receipt_core.git import find_repository
from receipt_core.text import marked_encoding, plural

MAX_TEXT_BYTES = 16 << 20  # a larger file can be cited only as a whole
_EXCERPT_LINES, _EXCERPT_BYTES = 8, 400
_NEIGHBOURS = 8  # lines remembered on each side, to tell the cited lines from their copies
_DISTINCTIVE = 60  # characters from which text is unlikely to be written twice by chance
_BASE, _PRIME = 1_000_000_007_000_003, (1 << 61) - 1  # of the rolling hash


class FileResolver:
    scheme = "file"

    def pin(self, citation: Citation, root: Path) -> Pin:
        try:
            path = _inside(root, citation.target)
            file = _File(path)
        except (FileNotFoundError, NotADirectoryError):
            raise ReceiptError(f"{citation}: there is no such file in {root}.") from None
        except OSError as error:
            raise ReceiptError(f"{citation}: {describe(error)}.") from None
        name = Path(os.path.relpath(path, root.resolve())).as_posix()
        ref, whole = str(citation._replace(target=name)), {"path": name, "file": file.digest}
        if not citation.lines:
            return Pin(ref, file.digest, file.excerpt(0, len(file.lines)), whole)
        if not file.is_text:
            raise ReceiptError(
                f"{citation}: the file is binary or over {MAX_TEXT_BYTES >> 20} MB. Cite it whole."
            )
        start, end = citation.lines[0] - 1, citation.lines[1]
        if end > len(file.lines):
            raise ReceiptError(f"{citation}: the file has only {plural(len(file.lines), 'line')}.")
        return Pin(
            ref,
            file.digest_of(start, end),
            file.excerpt(start, end),
            whole | _landmarks(file, start, end),
        )

    def examine(self, pins: list[Pin], root: Path) -> list[Standing]:
        load = cache(lambda name: _File(_inside(root, name)))

        def standing(pin: Pin) -> Standing:
            try:
                return _standing(pin, load(pin.detail["path"]))
            except (FileNotFoundError, NotADirectoryError):
                return Standing("stale", "the file was deleted or renamed")
            except OSError as error:
                return Standing("unknown", f"the file cannot be read: {error.strerror}")
            except ReceiptError as error:
                return Standing("unknown", str(error))

        return [standing(pin) for pin in pins]


def _inside(root: Path, name: str) -> Path:
    """A citation returns an excerpt, so it must not become a way to read the rest of the disk."""
    repository = find_repository(root)
    top = repository.top if repository else root.resolve()
    asked = root / name
    if not Path(os.path.realpath(asked)).is_relative_to(top):
        raise ReceiptError(
            f"{name} is outside the project, {top}. Name it in a free-text source instead."
        )
    # Links inside the project stay in the name, so that pointing one elsewhere counts as a change.
    plain = Path(os.path.abspath(asked))
    return (
        plain
        if plain.is_relative_to(top) and plain.resolve() == asked.resolve()
        else asked.resolve()
    )


class _File:
    """A file as it is now. Its encoding and line ends are no part of what it says. Lines count from 0 here."""

    def __init__(self, path: Path) -> None:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise ReceiptError(f"{path} is not a regular file.")
        text = _decode(path.read_bytes()) if status.st_size <= MAX_TEXT_BYTES else None
        self.is_text = text is not None
        self.digest = digest_file(path) if text is None else digest(text)
        self._text = text

    @cached_property
    def lines(self) -> list[str]:
        return self._text.removesuffix("\n").split("\n") if self._text else []

    def digest_of(self, start: int, end: int) -> str:
        return digest("\n".join(self.lines[start:end]))

    def excerpt(self, start: int, end: int) -> str | None:
        from receipt_core.redact import redact  # only writing needs its patterns

        stop = min(end, start + _EXCERPT_LINES)
        text = "\n".join(self.lines[start:stop])[:20_000]
        shown = redact(text)
        # The middle of a private key looks harmless without the lines around it.
        around = [line[:20_000] for line in self.lines[max(0, start - 200) : stop + 200]]
        if shown not in redact("\n".join(around)):
            return "[REDACTED]"
        return clip(shown + ("\n…" if stop < end else ""), _EXCERPT_BYTES) or None

    @cached_property
    def _hashes(self) -> list[int]:
        return [crc32(line.encode("utf-8", "surrogatepass")) for line in self.lines]

    @cached_property
    def _rolling(self) -> list[int]:
        return list(
            accumulate(
                self._hashes, lambda total, line: (total * _BASE + line + 1) % _PRIME, initial=0
            )
        )

    def key(self, start: int, end: int) -> int:
        """A hash of these lines by which `find` spots them in one pass, without their text."""
        return (
            self._rolling[end] - self._rolling[start] * pow(_BASE, end - start, _PRIME)
        ) % _PRIME

    def find(self, key: int, count: int) -> list[int]:
        shift, pairs = (
            pow(_BASE, count, _PRIME),
            zip(self._rolling, self._rolling[count:], strict=False),
        )
        return [
            start
            for start, (before, after) in enumerate(pairs)
            if (after - before * shift) % _PRIME == key
        ]

    @cached_property
    def _filled(self) -> tuple[list[int], list[int]]:
        """The hashes of the lines that are not blank, and for each line how many of those precede it."""
        filled = [bool(line.strip()) for line in self.lines]
        hashes = [value for value, keep in zip(self._hashes, filled, strict=True) if keep]
        return hashes, list(accumulate(filled, initial=0))

    def above(self, start: int) -> list[int]:
        """The neighbours, nearest first. 0 stands for the edge of the file."""
        hashes, before = self._filled
        return [*reversed(hashes[max(0, before[start] - _NEIGHBOURS) : before[start]]), 0][
            :_NEIGHBOURS
        ]

    def below(self, end: int) -> list[int]:
        hashes, before = self._filled
        return [*hashes[before[end] : before[end] + _NEIGHBOURS], 0][:_NEIGHBOURS]

    @cached_property
    def scopes(self) -> list[int]:
        """For each line, a hash of the less indented lines that it sits under: its branch, function and class."""

        def walk() -> Iterator[int]:
            headers = [(-1, 0)]
            for line in self.lines:
                words = line.lstrip()
                if not any(map(str.isalnum, words)):  # a blank or a lone brace names nothing
                    yield headers[-1][1]
                    continue
                indent = len(line) - len(words)
                while headers[-1][0] >= indent:
                    headers.pop()
                yield headers[-1][1]
                headers.append(
                    (indent, crc32(line.encode("utf-8", "surrogatepass"), headers[-1][1]))
                )

        return list(walk())

    def scope(self, start: int, end: int) -> int:
        return self.scopes[
            next((n for n in range(start, min(end, start + 20)) if self.lines[n].strip()), start)
        ]


def _decode(data: bytes) -> str | None:
    """None for a binary file. Bytes that are not UTF-8 stay distinct, so that an edit to them is seen."""
    try:
        text = data.decode(marked_encoding(data) or "utf-8", "surrogateescape")
    except UnicodeDecodeError:
        return None
    return None if "\0" in text else text.replace("\r\n" if "\n" in text else "\r", "\n")


def _shared(ours: list[int], theirs: list[int]) -> int:
    """How many neighbours agree, counting outwards."""
    return next(
        (n for n, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b), len(ours)
    )


def _landmarks(file: _File, start: int, end: int) -> dict[str, Any]:
    """What it takes to find these lines again, and to tell them from the copies that the file already holds."""
    count, key = end - start, file.key(start, end)
    places = file.find(key, count)
    copies = [place for place in places if place != start]
    above, below, scope = file.above(start), file.below(end), file.scope(start, end)
    return {
        "start": start,
        "count": count,
        "key": f"{key:x}",  # too large for a JSON number
        "distinctive": sum(len("".join(line.split())) for line in file.lines[start:end])
        >= _DISTINCTIVE,
        "places": len(places),
        "rank": places.index(start),
        "above": above,
        "below": below,
        "scope": scope,
        # How far the copies pass for the original.
        "copy_above": max((_shared(above, file.above(place)) for place in copies), default=0),
        "copy_below": max(
            (_shared(below, file.below(place + count)) for place in copies), default=0
        ),
        "copy_scope": any(file.scope(place, place + count) == scope for place in copies),
    }


def _standing(pin: Pin, file: _File) -> Standing:
    was = pin.detail
    if file.digest == was["file"]:
        return Standing("fresh", "unchanged")
    if "count" not in was:
        return Standing("stale", "the file was edited")
    if not file.is_text:
        return Standing("unknown", f"the file is now binary or over {MAX_TEXT_BYTES >> 20} MB")
    places = file.find(int(was["key"], 16), was["count"])
    start = _original(file, places, was)
    # If the function that held them is still there, a copy in another one is no candidate.
    rivals = [
        p
        for p in places
        if was["scope"] not in file.scopes or file.scope(p, p + was["count"]) == was["scope"]
    ]
    if start is None and rivals and len(places) >= was["places"] and not _replaced(file, was):
        return Standing(
            "unknown", "the text still occurs in the file, but cannot be told from a copy"
        )
    if start is None or file.digest_of(start, start + was["count"]) != pin.digest:
        return Standing("stale", "the lines were edited or deleted")
    if start == was["start"]:
        return Standing("fresh", "unchanged")
    return Standing(
        "fresh", f"moved to {was['path']}#{ranges.show([(start + 1, start + was['count'])])}"
    )


def _original(file: _File, places: list[int], was: Mapping[str, Any]) -> int | None:
    """Which of the places that hold the cited text is the one that was cited, if any can be shown to be."""
    count, alone, none_lost = was["count"], was["places"] == 1, len(places) >= was["places"]
    scope_remains = was["scope"] in file.scopes
    candidates = []
    for rank, start in enumerate(places):
        above = _shared(was["above"], file.above(start))
        below = _shared(was["below"], file.below(start + count))
        same_scope = file.scope(start, start + count) == was["scope"]
        telling_scope = same_scope and was["scope"] != 0 and not was["copy_scope"]
        if (
            scope_remains
            and not same_scope
            and not (alone and was["distinctive"])
            and not (above and below)
        ):
            continue  # the function that held them is still there, and this is another
        # Deleting the original can leave a copy in front of what followed it, so only what is above counts then.
        recognised = above > was["copy_above"] or (
            none_lost and (below > was["copy_below"] or telling_scope)
        )
        # In a file that repeats itself, only the order of the copies tells them apart.
        in_turn = (
            len(places) == was["places"]
            and rank == was["rank"]
            and above + below == 2 * _NEIGHBOURS
        )
        if alone or recognised or in_turn:
            candidates.append((same_scope, above + below, -abs(start - was["start"]), start))
    return max(candidates)[-1] if candidates else None


def _replaced(file: _File, was: Mapping[str, Any]) -> bool:
    """Whether other lines now stand between the neighbours of the cited ones."""
    count = was["count"]
    return any(
        _shared(was["above"], file.above(start)) > was["copy_above"]
        and _shared(was["below"], file.below(start + count))
        and file.key(start, start + count) != int(was["key"], 16)
        for start in range(len(file.lines) - count + 1)
    )
