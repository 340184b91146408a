"""Taking a snapshot: the root's own files, then nested repositories, links that leave the tree, and named extras."""

import os
import threading
from bisect import bisect_left
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from receipt_core.digest import digest
from receipt_core.errors import ReceiptError
from receipt_core.git import find_repository
from receipt_core.tree import cache as stat_cache
from receipt_core.tree import listing
from receipt_core.tree.cache import Chunk, Table
from receipt_core.tree.manifest import IGNORED, LINKED, Problem, Snapshot
from receipt_core.tree.table import Reader, group


def snapshot(root: Path, cache: Path | None = None, extra: Iterable[str] = ()) -> Snapshot:
    """The tree under `root`. `cache` is a file to keep the stat cache in; `extra` paths count even if ignored."""
    if not root.is_dir():
        raise ReceiptError(f"There is no folder {root}.")
    remembered = stat_cache.load(cache)
    scan = _Scan(root.resolve(), remembered)
    try:
        scan.folder(_Place(scan.root, "", "", ()))
        for path in sorted(set(extra)):
            scan.extra(path)
    except _TooLarge:
        return Snapshot({}, [Problem("", f"the tree has more than {listing.MAX_FILES:,} files")])
    if cache and scan.tables != remembered:
        stat_cache.save(cache, scan.tables)
    chunks = (chunk for table in scan.tables.values() for chunk in table.chunks)
    return Snapshot(
        {chunk.block_digest: chunk.block for chunk in chunks if chunk.block}, scan.problems
    )


class _TooLarge(Exception):
    pass


class _Place(NamedTuple):
    real: Path
    prefix: str  # its name in the manifest, with a final `/`
    mark: str
    way: tuple[Path, ...]  # the folders that led here


class _Scan:
    def __init__(self, root: Path, remembered: dict[str, Table]) -> None:
        self.root = root
        self.tables: dict[str, Table] = {}
        self.problems: list[Problem] = []
        self._remembered = remembered
        self._names: dict[str, list[bytes]] = {}
        self._count = 0

    def folder(self, place: _Place) -> None:
        key = f"{place.mark}\0{place.prefix}"
        before = self._remembered.get(key, Table("", []))
        # git lists while we stat. Our own walk would only fight the stats for the interpreter.
        list_names = partial(listing.list_folder, place.real)
        wait = _in_background(list_names) if find_repository(place.real) else list_names
        reader = Reader(
            os.fsencode(os.path.join(place.real, "")), place.prefix, place.mark, before.chunks
        )
        listed = wait()
        listing_digest = digest(listed.entries + os.fsencode(place.real))
        if listing_digest == before.listing_digest:
            groups = [chunk.names for chunk in before.chunks]
        else:
            groups = list(group(self._without_root(listed.names(), place)))
        self._count += listed.entries.count(b"\0")
        if self._count > listing.MAX_FILES:
            raise _TooLarge
        chunks = reader.read(groups)
        self.tables[key] = Table(listing_digest, chunks)
        branches = [name for chunk in chunks for name in chunk.branches]
        # git goes on listing the files of a folder that a link has replaced, until the change is staged.
        replaced = tuple(
            n + b"/"
            for n in branches
            if self._holds(key, n + b"/") and _path(place, n).is_symlink()
        )
        if replaced:
            self._names[key] = [name for name in self._names[key] if not name.startswith(replaced)]
            self.tables[key] = Table("", reader.read(list(group(self._names[key]))))
        self.problems += [
            Problem(place.prefix + path, cause) for path, cause in listed.problems
        ] + reader.problems
        for name in branches:
            if not name.startswith(replaced):
                self._branch(key, place, name)

    def extra(self, path: str) -> None:
        """A folder is added only if it is ignored as a whole: ignored output inside a listed one stays out."""
        name = os.fsencode(path)
        for key in self.tables:
            prefix = os.fsencode(key.partition("\0")[2])
            if name.startswith(prefix) and (
                name + b"/" == prefix or self._covers(key, name[len(prefix) :])
            ):
                return
        if set(path.split("/")).isdisjoint(listing.STATE_FOLDERS):
            self._enter(_Place(_resolve(self.root / path), path, IGNORED, (self.root,)))

    def _branch(self, key: str, place: _Place, name: bytes) -> None:
        path, prefix, way = (
            _path(place, name),
            f"{place.prefix}{os.fsdecode(name)}/",
            (*place.way, place.real),
        )
        if os.path.islink(path):
            real = _resolve(path)
            if not self._stays_inside(key, place, path, real):
                self._enter(_Place(real, prefix, place.mark or LINKED, way))
        elif not self._holds(key, name + b"/") and not _is_worktree(path, way):
            self._enter(_Place(path, prefix, place.mark, way))

    def _enter(self, place: _Place) -> None:
        if os.path.isdir(place.real):
            if place.real not in place.way:
                self.folder(place._replace(prefix=place.prefix.rstrip("/") + "/"))
        elif not os.path.islink(place.real):  # what is still a link is a loop
            key = f"{place.mark}\0{place.prefix}"
            before = self._remembered.get(key, Table("", []))
            reader = Reader(os.fsencode(place.real), place.prefix, place.mark, before.chunks)
            self.tables[key] = Table("", reader.read([b""]))
            self.problems += reader.problems

    def _stays_inside(self, key: str, place: _Place, link: Path, real: Path) -> bool:
        """Whether the link's own text leads to something that is written down already."""
        if place.mark or not real.is_relative_to(place.real):
            return False
        try:
            target = os.readlink(link)
        except OSError:
            return False
        if os.path.isabs(target) or Path(os.path.normpath(link.parent / target)) != real:
            return False
        return real == place.real or self._covers(
            key, os.fsencode(real.relative_to(place.real).as_posix())
        )

    def _without_root(self, names: list[bytes], place: _Place) -> list[bytes]:
        """A link to a folder above the project must not bring the project in a second time."""
        if place.real not in self.root.parents:
            return names
        inside = os.fsencode(self.root.relative_to(place.real).as_posix() + "/")
        return [name for name in names if not (name + b"/").startswith(inside)]

    def _covers(self, key: str, name: bytes) -> bool:
        return self._next(key, name) == name or self._holds(key, name + b"/")

    def _holds(self, key: str, folder: bytes) -> bool:
        return (self._next(key, folder) or b"").startswith(folder)

    def _next(self, key: str, name: bytes) -> bytes | None:
        """The first name of a table that does not sort before this one."""
        if key not in self._names:
            self._names[key] = _names(self.tables[key].chunks)
        names = self._names[key]
        index = bisect_left(names, name)
        return names[index] if index < len(names) else None


def _names(chunks: list[Chunk]) -> list[bytes]:
    return [name for chunk in chunks for name in chunk.names.split(b"\0")]


def _path(place: _Place, name: bytes) -> Path:
    return place.real / os.fsdecode(name)


def _resolve(path: Path) -> Path:
    return Path(os.path.realpath(path))  # `Path.resolve` raises on a loop


def _is_worktree(folder: Path, way: tuple[Path, ...]) -> bool:
    """Whether the folder is another checkout of a repository that we are in."""
    nested = find_repository(folder)
    around = (find_repository(outer) for outer in way)
    return bool(
        nested
        and nested.top == folder
        and any(outer and outer.common == nested.common for outer in around)
    )


def _in_background(work: Callable[[], listing.Listing]) -> Callable[[], listing.Listing]:
    """Start work, and give the function that waits for it. `concurrent.futures` is too slow to load for a hook."""
    outcome: list[listing.Listing | Exception] = []

    def attempt() -> None:
        try:
            outcome.append(work())
        except Exception as error:
            outcome.append(error)

    def wait() -> listing.Listing:
        thread.join()
        if isinstance(outcome[0], Exception):
            raise outcome[0]
        return outcome[0]

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    return wait
