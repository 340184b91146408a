"""gzip, bzip2 and xz, each of which holds one file. That file is often a tar archive."""

import bz2
import gzip
import lzma
import posixpath
from functools import partial
from typing import BinaryIO

from scope_receipt.sources.archives import tar
from scope_receipt.sources.archives.base import Allowance, Member
from scope_receipt.sources.archives.spool import Spool
from scope_receipt.sources.base import BLOCK_BYTES

_INNER_SUFFIXES = {".gz": "", ".gzip": "", ".bz2": "", ".xz": "", ".svgz": ".svg", ".emz": ".emf"}


def list_members(stream: BinaryIO, path: str, kind: str, allowance: Allowance) -> list[Member]:
    """Return the one file inside, or its members if it is a tar archive."""
    spool = Spool(allowance)
    with _decompressor(stream, kind) as unpacked:
        while block := unpacked.read(BLOCK_BYTES):
            spool.append(block)
    size = spool.tell()
    if tar.is_tar(spool):
        return tar.list_members(spool)
    return [Member(_inner_name(path), size, str(size), partial(spool.open, 0, size))]


def _decompressor(stream: BinaryIO, kind: str) -> gzip.GzipFile | bz2.BZ2File | lzma.LZMAFile:
    if kind == "gzip":
        return gzip.GzipFile(fileobj=stream, mode="rb")
    if kind == "bzip2":
        return bz2.BZ2File(stream)
    return lzma.LZMAFile(stream)


def _inner_name(path: str) -> str:
    """Return the name that unpacking would give: `a.csv` for `a.csv.gz`."""
    stem, suffix = posixpath.splitext(posixpath.basename(path))
    return stem + _INNER_SUFFIXES.get(suffix.lower(), suffix)
