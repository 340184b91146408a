"""Copies of a project outside its tree. The user's files, index and worktrees stay untouched."""

import os
import shutil
import sqlite3
import stat
import tempfile
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from receipt_core import system
from receipt_core.errors import ReceiptError
from receipt_core.git import git, is_other_worktree
from receipt_core.tree import listing, objects
from receipt_core.tree.objects import Entry, Worktree

_PREFIX = "receipts-scratch-"
_LOCK = "lock"
_FILES = "files"  # made once the lock is held
_COPY_BYTES = 1 << 16
_COPY_THREADS = 2

_PathTest = Callable[[str], bool]


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Give an empty private folder, and remove it afterwards with any that killed runs left."""
    with tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as name:
        home = Path(name).resolve()
        with closing(_take_lock(home)):
            (home / _FILES).mkdir()
            _remove_abandoned(home)
            yield home / _FILES


def _take_lock(home: Path) -> sqlite3.Connection:
    """Lock a scratch folder by SQLite, whose locks end with their process on every platform."""
    connection = sqlite3.connect(home / _LOCK, timeout=0, isolation_level=None)
    try:
        connection.execute("BEGIN EXCLUSIVE")
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def _remove_abandoned(home: Path) -> None:
    """Remove the scratch folders beside ours that nobody holds."""
    # Moving them into a temporary folder leaves read-only files to its cleanup.
    with tempfile.TemporaryDirectory(dir=home, ignore_cleanup_errors=True) as trash:
        for other in home.parent.glob(f"{_PREFIX}*"):
            with suppress(OSError, sqlite3.Error):
                is_ours = other.lstat().st_uid == home.stat().st_uid and not other.is_symlink()
                if is_ours and (other / _FILES).exists():
                    _take_lock(other).close()
                    other.rename(Path(trash, other.name))


def copy_working_files(top: Path, folder: Path, skip: _PathTest | None = None) -> None:
    """Copy what git tracks or would add under `top`, as it is now, into an empty folder.

    Submodules come too. The copies have new times, so no build cache takes them for the originals.
    `skip` is asked about each relative path.
    """
    _copy_repository(top.resolve(), folder, "", skip)


def _copy_repository(top: Path, folder: Path, prefix: str, skip: _PathTest | None) -> None:
    # Most of the time goes to the kernel's making of files, which threads can share.
    with ThreadPoolExecutor(_COPY_THREADS) as pool:
        copies = []
        for parent, paths in _paths_by_folder(top, prefix).items():
            wanted = [path for path in paths if not (skip and skip(path))]
            copies.append(pool.submit(_copy_folder, top, folder, parent, wanted))
    for copy in copies:
        for nested in copy.result():
            if not is_other_worktree(top / nested, [top]):
                (folder / nested).mkdir(exist_ok=True)
                _copy_repository(top, folder, f"{nested}/", skip)


def _copy_folder(top: Path, folder: Path, parent: str, paths: list[str]) -> list[str]:
    """Copy the files and links that are directly in `parent`. Return its nested repositories."""
    # git goes on listing the files of a folder that is gone, or that a link has replaced.
    if not (top / parent).is_dir() or (top / parent).resolve() != top / parent:
        return []
    (folder / parent).mkdir(parents=True, exist_ok=True)
    nested = []
    for path in paths:
        source = f"{top}/{path}"
        try:
            status = os.lstat(source)
        except FileNotFoundError:  # deleted, or outside a sparse checkout
            continue
        if system.is_link(status):
            _copy_link(top, folder, path)
        elif stat.S_ISREG(status.st_mode):
            _copy_file(source, f"{folder}/{path}", status.st_mode)
        elif stat.S_ISDIR(status.st_mode):
            nested.append(path)
    return nested


def _paths_by_folder(top: Path, prefix: str) -> dict[str, list[str]]:
    listed = listing.list_folder(top / prefix)
    if listed.problems:
        raise ReceiptError(f"{top / prefix} cannot be copied: {listed.problems[0]}.")
    by_folder: dict[str, list[str]] = {}
    for name in listed.names():
        path = prefix + os.fsdecode(name)
        by_folder.setdefault(path.rpartition("/")[0], []).append(path)
    return by_folder


def _copy_link(top: Path, folder: Path, path: str) -> None:
    """Copy a link so that it leads into the copy where it led into the tree, and else as before."""
    link = top / path
    target = os.readlink(link)
    from_top = os.path.normpath(os.path.join(os.path.dirname(path), target))
    if os.path.isabs(target) or from_top.split(os.sep)[0] == "..":
        real = Path(os.path.realpath(link))
        if real.is_relative_to(top):
            real = folder / real.relative_to(top)
        target = str(real)
    (folder / path).unlink(missing_ok=True)
    (folder / path).symlink_to(target, target_is_directory=link.is_dir())


def _copy_file(source: str, destination: str, mode: int) -> None:
    """Copy a file in the fewest system calls. With `shutil`, small files take twice as long."""
    reader = os.open(source, os.O_RDONLY | system.O_BINARY)
    try:
        flags = os.O_WRONLY | os.O_CREAT | system.O_BINARY
        writer = os.open(destination, flags, stat.S_IMODE(mode) | stat.S_IWUSR)
        try:
            while block := os.read(reader, _COPY_BYTES):
                while block:
                    block = block[os.write(writer, block) :]
        finally:
            os.close(writer)
    finally:
        os.close(reader)


def check_out(worktree: Worktree, entries: Mapping[str, Entry], folder: Path) -> None:
    """Have git write entries into a folder that stands for the root, over what is there."""
    from_top = {worktree.from_top(path): entry for path, entry in entries.items()}
    with scratch_folder() as scratch:
        variables = objects.make_index(worktree.top, scratch / "index", from_top)
        # git writes paths from the top, so the files of a subfolder are moved into place.
        target = scratch / "top" if worktree.prefix else folder.resolve()
        arguments = ("checkout-index", "--all", "--force", f"--prefix={target.as_posix()}/")
        git(worktree.top, *objects.PRIVATE_INDEX, *arguments, variables=variables)
        if worktree.prefix:
            for path in entries:
                _move(target / worktree.prefix / path, folder, path)


def _move(source: Path, folder: Path, path: str) -> None:
    """Move a file to a path in a folder. As in a checkout, whatever is in the way is replaced."""
    destination = folder
    *parents, name = path.split("/")
    for parent in parents:
        destination /= parent
        if destination.is_symlink() or destination.is_file():
            destination.unlink()
        destination.mkdir(exist_ok=True)
    destination /= name
    if destination.is_dir() and not destination.is_symlink():
        if source.is_dir() and not source.is_symlink():
            return  # a submodule
        shutil.rmtree(destination)
    destination.unlink(missing_ok=True)
    shutil.move(source, destination)
