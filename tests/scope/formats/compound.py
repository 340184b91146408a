"""A writer of small compound files ([MS-CFB]), the container of .msg and of embedded objects."""

import struct
from dataclasses import dataclass

SECTOR = 512
MINI_SECTOR = 64
MINI_CUTOFF = 4096
FAT_SECTOR, END_OF_CHAIN, NOTHING = -3, -2, -1
STORAGE, STREAM, ROOT = 1, 2, 5


@dataclass
class Entry:
    name: str
    kind: int
    start: int = END_OF_CHAIN
    size: int = 0
    sibling: int = NOTHING
    child: int = NOTHING

    def packed(self):
        name = f"{self.name}\0".encode("utf-16-le")
        links = (NOTHING, self.sibling, self.child)
        return struct.pack(
            "<64sHBB3i36xiQ", name, len(name), self.kind, 1, *links, self.start, self.size
        )


class Sectors:
    """Bytes in sectors of one size, and the table that chains them."""

    def __init__(self, size):
        self.size = size
        self.data = b""
        self.chains = []

    def add(self, data):
        if not data:
            return END_OF_CHAIN
        start = len(self.chains)
        count = -(-len(data) // self.size)
        self.data += data.ljust(count * self.size, b"\0")
        self.chains += [*range(start + 1, start + count), END_OF_CHAIN]
        return start


def compound_file(members):
    """Pack streams of under 4,096 bytes. A dictionary among them is a storage."""
    small = Sectors(MINI_SECTOR)
    root = Entry("Root Entry", ROOT)
    entries = [root]
    _add_members(members, root, entries, small)

    sectors = Sectors(SECTOR)
    root.start = sectors.add(small.data)
    root.size = len(small.data)
    small_table = _table(small.chains)
    small_table_start = sectors.add(small_table)
    directory_start = sectors.add(b"".join(entry.packed() for entry in entries))
    table = _table([*sectors.chains, FAT_SECTOR])
    assert len(table) == SECTOR, "too large for one allocation table"

    header = bytes.fromhex("d0cf11e0a1b11ae1")
    header += struct.pack("<16x5H10x", 0x3E, 3, 0xFFFE, 9, 6)
    header += struct.pack("<ii4xi", 1, directory_start, MINI_CUTOFF)
    header += struct.pack("<ii", small_table_start, len(small_table) // SECTOR)
    header += struct.pack("<iii", END_OF_CHAIN, 0, len(sectors.chains))
    return header.ljust(SECTOR, b"\xff") + sectors.data + table


def _add_members(members, parent, entries, small):
    for name, content in members.items():
        entry = Entry(name, STORAGE, sibling=parent.child)
        parent.child = len(entries)
        entries.append(entry)
        if isinstance(content, dict):
            entry.start = 0
            _add_members(content, entry, entries, small)
        else:
            assert len(content) < MINI_CUTOFF
            entry.kind = STREAM
            entry.start = small.add(content)
            entry.size = len(content)


def _table(chains):
    data = struct.pack(f"<{len(chains)}i", *chains)
    return data + b"\xff" * (-len(data) % SECTOR)
