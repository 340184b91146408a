"""Making the copy, and laying other versions of files over it."""

import os
import shutil
import stat
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from failure_lens.execution.toolchain.plan import Plan
from receipt_core import system
from receipt_core.errors import ReceiptError, describe
from receipt_core.git import Repository, find_repository, git
from receipt_core.tree.commit import head
from umbrella.proof.models import Inconclusive, NotMade
from umbrella.proof.scratch.mirror import Mirror

_PYTHON_SITE = Path(__file__).with_name("python_site")
_SECOND = 1_000_000_000  # in nanoseconds


class Version(NamedTuple):
    """What a file holds."""

    content: bytes  # of a link, its target
    is_executable: bool = False
    is_link: bool = False


# The files that differ from the present ones, by path. None stands for a file that is absent.
Layout = Mapping[str, Version | None]


class ScratchCopy:
    """The project at `original`, with all of its repository, to be copied into the empty `folder`.

    `plans` are those of the checks that will run, which may use environments elsewhere.
    `pulse` is called all through the copying, and raises to end it.
    """

    def __init__(
        self, original: Path, folder: Path, plans: Iterable[Plan], pulse: Callable[[], None]
    ) -> None:
        repository = find_repository(original)
        self.folder = folder
        self.original_top = repository.top if repository else original
        self._mirror = Mirror(self.original_top, folder / "root", pulse)
        self.top = self._mirror.counterpart(self.original_top)
        self.root = self._mirror.counterpart(original)
        self._repository = repository
        self._launches = [plan.launch for plan in plans]
        self._present: dict[str, Version | None] = {}  # of each file that has been overlaid
        self._layout: Layout = {}

    def make(self) -> None:
        """Make the copy, unless that has been done. Many proofs turn out to need no run."""
        if self._obstacle:
            raise NotMade(f"no scratch copy could be made: {self._obstacle}")

    @cached_property
    def _obstacle(self) -> str | None:
        try:
            self.top.mkdir(parents=True)
            if self._repository:
                _borrow_history(self._repository, self.top)
            self._mirror.fill(self._launches)
            shutil.copytree(_PYTHON_SITE, self.folder / "python")
        except OSError as error:
            return describe(error)
        except (ReceiptError, NotMade) as error:
            return str(error)
        return None

    @property
    def is_whole(self) -> bool:
        """Whether nothing had to be left out for its size."""
        return not self._mirror.left_out

    @property
    def originals(self) -> list[Path]:
        """The folders that the copy stands for, or borrows from."""
        history = [self._repository.common] if self._repository else []
        return [*self._mirror.places, *history]

    def aim(self, text: str) -> str:
        """Make an argument or a variable name the copy, wherever it names the original."""
        return os.fsdecode(self._mirror.aim(os.fsencode(text)))

    def variables(self, inherited: Mapping[str, str]) -> dict[str, str]:
        """Return a check's variables, such that its imports, builds and installs stay in here."""
        variables = {name: self.aim(value) for name, value in inherited.items()}
        prefix = self.folder / "prefix"  # takes what would be installed for the whole machine
        for name, first in (("PATH", prefix / "bin"), ("PYTHONPATH", self.folder / "python")):
            variables[name] = os.pathsep.join(filter(None, [str(first), variables.get(name)]))
        # In a shared folder, cargo would take one tree's build for the other's.
        if not Path(self.root, variables.get("CARGO_TARGET_DIR", "")).is_relative_to(self.top):
            del variables["CARGO_TARGET_DIR"]
        variables.setdefault("CARGO_TARGET_DIR", str(self._cargo_target()))
        return variables | {
            "RECEIPTS_ORIGINAL": str(self.original_top),
            "RECEIPTS_COPY": str(self.top),
            "RECEIPTS_SCRATCH": str(self.folder),
            "npm_config_prefix": str(prefix),
            "CARGO_INSTALL_ROOT": str(prefix),
            "GOBIN": str(prefix / "bin"),
            "HATCH_DATA_DIR": str(self.folder / "hatch"),
            # These two would link to a store whose files the original shares.
            "UV_LINK_MODE": "copy",
            "npm_config_package_import_method": "clone-or-copy",
            # Bytecode would outlive a swap that keeps a file's size and time.
            "PYTHONDONTWRITEBYTECODE": "1",
        }

    def lay(self, layout: Layout) -> None:
        """Make the copy hold the present files, apart from those that the layout names."""
        for path in layout.keys() - self._present.keys():
            self._present[path] = _read(self.root / path)
        wanted = {**self._present, **layout}
        current = {**self._present, **self._layout}
        differing = [path for path in wanted if wanted[path] != current[path]]
        # Files go before any comes, since a folder may take a file's place.
        for path in sorted(differing, key=lambda path: wanted[path] is not None):
            self._write(path, wanted[path])
        self._layout = layout

    def forget_reads(self, paths: Iterable[str]) -> None:
        """Set the files' access times so far back that the next read will show."""
        for path in paths:
            with suppress(OSError):
                file = self.root / path
                if file.resolve().is_relative_to(self.top):
                    os.utime(file, ns=(_SECOND, file.stat().st_mtime_ns))

    def were_read(self, paths: Iterable[str]) -> frozenset[str]:
        """Return those of the files that have been read since `forget_reads`."""
        read = set()
        for path in paths:
            with suppress(OSError):
                file = self.root / path
                if file.resolve().is_relative_to(self.top) and file.stat().st_atime_ns > _SECOND:
                    read.add(path)
        return frozenset(read)

    def records_reads(self) -> bool:
        """Tell whether the file system keeps access times, which it may be mounted not to."""
        if not system.ACCESS_TIMES_SHOW_READS:
            return False
        probe = self.folder / "probe"
        probe.write_bytes(b"probe")
        os.utime(probe, ns=(_SECOND, probe.stat().st_mtime_ns))
        probe.read_bytes()
        return probe.stat().st_atime_ns > _SECOND

    def _cargo_target(self) -> Path:
        built = [*self.root.glob("*/.rustc_info.json"), *self.top.glob("*/.rustc_info.json")]
        return built[0].parent if built else self.root / "target"

    def _write(self, path: str, version: Version | None) -> None:
        file = self.root / path
        if not file.parent.resolve().is_relative_to(self.top):
            raise Inconclusive(f"{path} lies behind a link that leaves the project")
        previous_time = None
        if file.is_symlink() or file.is_file():
            previous_time = file.lstat().st_mtime_ns
            file.unlink()
        if version is None:
            with suppress(OSError):
                os.removedirs(file.parent)  # only those that are empty
            return
        file.parent.mkdir(parents=True, exist_ok=True)
        if version.is_link:
            file.symlink_to(self.aim(os.fsdecode(version.content)))
            return
        file.write_bytes(self._mirror.aim(version.content))
        file.chmod(0o755 if version.is_executable else 0o644)
        # Some caches, such as mypy's, compare times in whole seconds.
        if previous_time and previous_time // _SECOND >= file.stat().st_mtime_ns // _SECOND:
            os.utime(file, ns=(_SECOND, previous_time + _SECOND))


def _borrow_history(original: Repository, top: Path) -> None:
    """Give the copy a repository that borrows the original's objects, for checks that ask git.

    `git clone` would refuse a shallow or partial clone, and one that another user owns.
    """
    hashing = git(original.top, "rev-parse", "--show-object-format").decode().strip()
    plain = {"GIT_DEFAULT_REF_FORMAT": "files"}
    git(top, "init", "--quiet", "--template=", f"--object-format={hashing}", variables=plain)
    folder = top / ".git"
    (folder / "objects/info/alternates").write_bytes(os.fsencode(original.common / "objects"))
    if (original.common / "shallow").exists():
        shutil.copy(original.common / "shallow", folder)
    commit = head(original.top)
    if commit:
        refs = git(original.top, "for-each-ref", "--format=%(objectname) %(refname)")
        (folder / "packed-refs").write_bytes(refs)
        branch = git(original.top, "branch", "--show-current")
        (folder / "HEAD").write_bytes(b"ref: refs/heads/" + branch if branch else commit.encode())
        git(top, "read-tree", commit)


def _read(file: Path) -> Version | None:
    if file.is_symlink():
        return Version(os.fsencode(os.readlink(file)), is_link=True)
    if not file.is_file():
        return None
    return Version(file.read_bytes(), is_executable=bool(file.stat().st_mode & stat.S_IXUSR))
