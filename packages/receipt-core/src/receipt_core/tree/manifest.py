"""How a tree is written down.

A manifest is a run of `path NUL fingerprint NUL` records, cut into blocks of a few hundred files. An edit changes one
block, so two trees are compared, and a second one is stored, at the cost of what differs. Stores hold this format.
"""

import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from receipt_core.digest import digest

# A regular file's fingerprint is its SHA-256. All others start with one of these.
LINK = "link:"  # then the target, as written
LINKED = "linked:"  # then the fingerprint of what lies behind a link that leaves the tree; a file is named `LINK/`
IGNORED = (
    "ignored:"  # then the fingerprint of a file that is here only because it was asked for by name
)
SPECIAL = "special:"  # a FIFO, socket or device

EXECUTABLE = "+x"


def fingerprint(data: bytes, executable: bool) -> str:
    """Of a regular file with this content."""
    return digest(data) + EXECUTABLE * executable


def link_fingerprint(target: bytes) -> str:
    """Of a symbolic link, which git stores as a blob that holds the target."""
    return LINK + os.fsdecode(target)


def decode(blocks: Iterable[bytes]) -> dict[str, str]:
    files: dict[str, str] = {}
    for block in blocks:
        fields = os.fsdecode(block).split("\0")
        files.update(zip(fields[:-1:2], fields[1::2], strict=True))
    return files


class Problem(NamedTuple):
    """Why a snapshot is incomplete."""

    path: str  # a folder ends in `/`, and the whole tree is ``
    cause: str

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}" if self.path else self.cause


class Snapshot:
    def __init__(self, blocks: Mapping[str, bytes], problems: Iterable[Problem] = ()) -> None:
        self.blocks = blocks  # by digest
        self.problems = tuple(problems)

    @property
    def complete(self) -> bool:
        return not self.problems

    @cached_property
    def files(self) -> Mapping[str, str]:
        """Fingerprints by relative path, with `/`."""
        return decode(self.blocks.values())

    @cached_property
    def links(self) -> Mapping[str, str]:
        """The part of `files` that is symbolic links, without the cost of the rest."""
        mark = f"\0{LINK}".encode()
        nearby = decode(block for block in self.blocks.values() if mark in block)
        return {path: value for path, value in nearby.items() if value.startswith(LINK)}

    @cached_property
    def digest(self) -> str:
        return digest("".join(self.blocks))


class Change(NamedTuple):
    path: str
    before: str | None  # fingerprints
    after: str | None

    @property
    def kind(self) -> str:
        return "added" if self.before is None else "removed" if self.after is None else "modified"


def changes(before: Mapping[str, str], after: Mapping[str, str]) -> list[Change]:
    paths = {path for path, _ in before.items() ^ after.items()}
    return [Change(path, before.get(path), after.get(path)) for path in sorted(paths)]
