"""The project's files as a commit holds them."""

import os
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from pathlib import Path

from receipt_core.errors import ReceiptError
from receipt_core.git import GitError, find_repository, git
from receipt_core.tree import fingerprint, link_fingerprint

_EXECUTABLE, _LINK, _SUBMODULE = "100755", "120000", "160000"


def head(root: Path) -> str | None:
    """None outside git and before the first commit."""
    return _resolve(root, "HEAD") if find_repository(root) else None


def merge_base(root: Path, ref: str) -> str:
    """Where the present work left `ref`. A CI clone often has the branch only as `origin/REF`."""
    target = _resolve(root, ref) or _resolve(root, f"origin/{ref}")
    advice = "In CI, fetch the whole history (fetch-depth: 0)."
    if not target:
        raise ReceiptError(f"The base {ref!r} is no commit that git knows here. {advice}")
    try:
        return git(root, "merge-base", target, "HEAD").decode().strip()
    except GitError:
        raise ReceiptError(f"The base {ref!r} shares no history with HEAD. {advice}") from None


def _resolve(root: Path, ref: str) -> str | None:
    # Unlike rev-parse, this succeeds on a missing name, so that git's real refusals are not taken for one.
    answer = git(
        root, "cat-file", "--batch-check=%(objectname)", stdin=os.fsencode(ref) + b"^{commit}\n"
    ).split()
    return answer[0].decode() if len(answer) == 1 else None


class Commit:
    """Paths are relative to `root`, which may be a subfolder of the repository."""

    def __init__(self, root: Path, commit_id: str) -> None:
        self.root = root
        self.id = commit_id

    @cached_property
    def entries(self) -> dict[str, tuple[str, str]]:
        """The mode and the object of each path."""
        rows = (row.partition("\t") for row in self._list("ls-tree", "-r", "-z", self.id))
        return {path: (about[:6], about.rpartition(" ")[2]) for about, _, path in rows}

    def read(self, paths: Iterable[str]) -> dict[str, bytes]:
        """The content of those paths that are files in the commit."""
        wanted = [
            path for path in paths if path in self.entries and self.entries[path][0] != _SUBMODULE
        ]
        if not wanted:
            return {}
        request = "".join(f"{self.entries[path][1]}\n" for path in wanted)
        output = git(self.root, "cat-file", "--batch=%(objectsize)", stdin=request.encode())
        contents, at = {}, 0
        for path in wanted:
            start = output.index(b"\n", at) + 1
            if not output[at : start - 1].isdigit():
                raise GitError(
                    f"git does not have {path} as of {self.id[:12]}. Fetch that commit whole."
                )
            end = start + int(output[at:start])
            contents[path], at = output[start:end], end + 1
        return contents

    def unchanged(self, paths: Iterable[str]) -> set[str]:
        """Those files whose content is the commit's. They are hashed, as `git status` can miss an edit."""
        files = [
            path
            for path in paths
            if path in self.entries
            and self.entries[path][0] not in (_LINK, _SUBMODULE)
            and os.path.isfile(full := os.path.join(self.root, path))
            and os.access(full, os.R_OK)
        ]
        if not files:
            return set()
        request = b"".join(_quoted(self.root / path) + b"\n" for path in files)
        hashed = git(self.root, "hash-object", "--stdin-paths", stdin=request).decode().split()
        return {
            path
            for path, found in zip(files, hashed, strict=True)
            if found == self.entries[path][1]
        }

    def manifest(self, present: Mapping[str, str]) -> dict[str, str]:
        """What `present`, a tree's fingerprints, would be with this commit checked out.

        What a commit cannot speak for (ignored inputs, and files behind an unchanged link or submodule) stays as it is.
        """
        doors = {path for path, (mode, _) in self.entries.items() if mode in (_LINK, _SUBMODULE)}
        differing = self._differing(present)
        kept = self.unchanged(present) - differing
        kept |= {
            path
            for path in present
            if path not in self.entries and _behind(path, doors - differing)
        }
        kept |= (doors - differing) & set(present)
        strangers = {path for path in present if path not in self.entries} - kept
        if strangers:
            listed = set(self._list("ls-files", "-z", "--cached", "--others", "--exclude-standard"))
            gates = {path.rstrip("/") for path in listed} | doors
            kept |= {path for path in strangers if path not in listed and not _behind(path, gates)}
        files = {path: present[path] for path in kept}
        # A path that git holds, that is unchanged and that the tree leaves out, is no part of a tree.
        replaced = [
            path
            for path in self.entries
            if path not in kept and (path in present or path in differing)
        ]
        for path, content in self.read(replaced).items():
            mode = self.entries[path][0]
            files[path] = (
                link_fingerprint(content)
                if mode == _LINK
                else fingerprint(content, mode == _EXECUTABLE)
            )
        return {path: self.entries[path][1] for path in doors & differing} | files

    def _differing(self, present: Mapping[str, str]) -> set[str]:
        """Changed modes, links and submodules. `git diff` would say so too, but it rewrites the user's index."""
        fields = self._list("diff-index", "--relative", "-z", self.id, "--")
        modes = {
            path: about[1:14].split() for about, path in zip(fields[::2], fields[1::2], strict=True)
        }
        links = self.read(
            path for path, (before, after) in modes.items() if before == after == _LINK
        )
        retargeted = {
            path for path, target in links.items() if present.get(path) != link_fingerprint(target)
        }
        return retargeted | {
            path
            for path, (before, after) in modes.items()
            if before != after or after == _SUBMODULE
        }

    def _list(self, *arguments: str) -> list[str]:
        return os.fsdecode(git(self.root, *arguments)).split("\0")[:-1]


def _behind(path: str, folders: Collection[str]) -> bool:
    while path := path.rpartition("/")[0]:
        if path in folders:
            return True
    return False


def _quoted(path: Path) -> bytes:
    return b'"%s"' % os.fsencode(path).replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(
        b"\n", b"\\n"
    )
