"""Copies of a project outside its tree. The user's files, index and worktrees stay untouched."""

import os
import shutil
import sqlite3
import stat
import tempfile
from collections.abc import Callable, Iterator, Mapping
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
_COPY_BYTES = 1 << 20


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


def copy_working_files(top: Path, folder: Path, skip: Callable[[str], bool] | None = None) -> None:
    """Copy what git tracks or would add under `top`, as it is now, into an empty folder.

    Submodules come too. The copies have new times, so no build cache takes them for the originals.
    `skip` is asked about each relative path.
    """
    _copy_listed(top.resolve(), folder, "", skip)


def _copy_listed(top: Path, folder: Path, prefix: str, skip: Callable[[str], bool] | None) -> None:
    for parent, paths in _paths_by_folder(top, prefix).items():
        # git goes on listing the files of a folder that is gone, or that a link has replaced.
        if not (top / parent).is_dir() or (top / parent).resolve() != top / parent:
            continue
        (folder / parent).mkdir(parents=True, exist_ok=True)
        for path in paths:
            if skip and skip(path):
                continue
            try:
                status = os.lstat(f"{top}/{path}")
            except FileNotFoundError:  # deleted, or outside a sparse checkout
                continue
            if system.is_link(status):
                _copy_link(top, folder, path)
            elif stat.S_ISREG(status.st_mode):
                _copy_file(f"{top}/{path}", f"{folder}/{path}", status)
            elif stat.S_ISDIR(status.st_mode) and not is_other_worktree(top / path, [top]):
                _copy_listed(top, folder, f"{path}/", skip)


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


def _copy_file(source: str, destination: str, status: os.stat_result) -> None:
    """Copy a file with its mode. For small files, `shutil.copy` makes twice the system calls."""

    def create(name: str, flags: int) -> int:
        return os.open(name, flags, stat.S_IMODE(status.st_mode) | stat.S_IWUSR)

    with open(source, "rb", 0) as reader, open(destination, "wb", opener=create) as writer:
        shutil.copyfileobj(reader, writer, min(status.st_size + 1, _COPY_BYTES))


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
