"""Reading one folder, or one lone file, into a table of the cache."""

import os
from bisect import bisect_left
from functools import cached_property
from pathlib import Path

from receipt_core.digest import digest
from receipt_core.tree import index, listing
from receipt_core.tree.cache import EMPTY_TABLE, Chunk, Table, TreeCache
from receipt_core.tree.index import GitIndex
from receipt_core.tree.listing import Listing
from receipt_core.tree.manifest import Problem
from receipt_core.tree.table import ChunkReader, Place, group_names


class TooManyFiles(Exception):
    """The tree is past `listing.MAX_FILES`."""


class Contents:
    """What was found at a place."""

    def __init__(self, place: Place, chunks: list[Chunk]) -> None:
        self.place = place
        self.chunks = chunks
        self.branches = [name for chunk in chunks for name in chunk.branches]

    @cached_property
    def names(self) -> list[bytes]:
        """The paths relative to the place, sorted."""
        return [name for chunk in self.chunks for name in chunk.names.split(b"\0")]

    def covers(self, name: bytes) -> bool:
        """Tell whether a name is listed, or is a folder in which something is."""
        return self._first_from(name) == name or self.has_names_below(name)

    def has_names_below(self, folder: bytes) -> bool:
        """Tell whether something is listed in a folder."""
        return self._first_from(folder + b"/").startswith(folder + b"/")

    def names_within(self, folder: str) -> list[bytes]:
        """Return the names that lie in a folder of the manifest, relative to that folder."""
        if self.place.prefix.startswith(folder):
            lead = os.fsencode(self.place.prefix.removeprefix(folder))
            return [lead + name for name in self.names]
        if not folder.startswith(self.place.prefix):
            return []
        lead = os.fsencode(folder.removeprefix(self.place.prefix))
        start = bisect_left(self.names, lead)
        end = bisect_left(self.names, lead[:-1] + b"0")  # the character after the slash
        return [name.removeprefix(lead) for name in self.names[start:end]]

    def _first_from(self, name: bytes) -> bytes:
        position = bisect_left(self.names, name)
        return self.names[position] if position < len(self.names) else b""


class FolderReader:
    """Reads the places of one snapshot, and collects the problems that it meets."""

    def __init__(self, root: Path, cache: TreeCache) -> None:
        self.problems: list[Problem] = []
        self.name_count = 0
        self._root = root
        self._cache = cache
        self._listings: dict[Path, Listing] = {}  # several links may lead to one folder

    def read_file(self, place: Place) -> Contents:
        """Read a place that is one file."""
        reader = ChunkReader(os.fsencode(place.real), place, self._old_table(place).chunks)
        return self._read(place, reader, [b""], None)

    def read_folder(self, place: Place) -> Contents:
        """Read what git tracks or would add in a folder."""
        if sum(chunk.name_count for chunk in self._old_table(place).chunks) >= index.MIN_FILES:
            listed, git_index = index.list_and_compare(place.real)
            return self.read_listed(place, listed, git_index)
        if place.real not in self._listings:
            self._listings[place.real] = listing.list_folder(place.real)
        return self.read_listed(place, self._listings[place.real])

    def read_listed(
        self, place: Place, listed: Listing, git_index: GitIndex | None = None
    ) -> Contents:
        """Read the names of a listing."""
        self.name_count += listed.entries.count(b"\0")
        if self.name_count > listing.MAX_FILES:
            raise TooManyFiles
        for problem in listed.problems:
            self.problems.append(Problem(place.prefix + problem.path, problem.cause))

        old = self._old_table(place)
        listing_digest = digest(listed.entries + os.fsencode(place.real))
        if listing_digest == old.listing_digest:
            groups = [chunk.names for chunk in old.chunks]
        else:
            groups = list(group_names(self._without_root(place, listed.names())))
        reader = ChunkReader(_base(place), place, old.chunks, git_index)
        return self._without_replaced_folders(self._read(place, reader, groups, listing_digest))

    def _read(
        self, place: Place, reader: ChunkReader, groups: list[bytes], listing_digest: str | None
    ) -> Contents:
        old_chunks = self._old_table(place).chunks
        saved_signatures = {chunk.signatures for chunk in old_chunks}
        chunks = []
        for chunk in reader.read(groups):
            chunks.append(chunk)
            if chunk.signatures not in saved_signatures and self._cache.is_checkpoint_due():
                self._cache.tables[place.key] = Table(None, old_chunks + chunks)
                self._cache.checkpoint()
        self._cache.tables[place.key] = Table(listing_digest, chunks)
        self.problems += reader.problems
        return Contents(place, chunks)

    def _old_table(self, place: Place) -> Table:
        return self._cache.old_tables.get(place.key, EMPTY_TABLE)

    def _without_root(self, place: Place, names: list[bytes]) -> list[bytes]:
        """Keep a folder above the project from bringing the project in a second time."""
        if place.real not in self._root.parents:
            return names
        root = os.fsencode(self._root.relative_to(place.real).as_posix() + "/")
        return [name for name in names if not (name + b"/").startswith(root)]

    def _without_replaced_folders(self, contents: Contents) -> Contents:
        """Drop the files of a folder that a link has replaced. git lists them until it is told."""
        place = contents.place
        replaced = tuple(
            name + b"/"
            for name in contents.branches
            if contents.has_names_below(name) and os.path.islink(_base(place) + name)
        )
        if not replaced:
            return contents
        names = [name for name in contents.names if not name.startswith(replaced)]
        reader = ChunkReader(_base(place), place, contents.chunks)
        return self._read(place, reader, list(group_names(names)), None)


def _base(folder: Place) -> bytes:
    return os.fsencode(os.path.join(folder.real, ""))
