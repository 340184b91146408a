"""Copying a project with its environments, so that nothing in the copy leads back to them.

Every file is really copied, since a write goes through a link of either kind. A place keeps its
whole path below the mirror's folder, and links and texts that name it then name its copy.
"""

import os
import re
import shutil
import stat
import sys
import sysconfig
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from urllib.parse import quote

from failure_lens.command import reader, resolve
from failure_lens.runs.launch import Launch
from receipt_core import system
from receipt_core.errors import ReceiptError
from umbrella.proof.scratch import survey

_MAX_TEXT_BYTES = 1 << 20  # a larger file is copied without a look inside
_MAX_SETTINGS_BYTES = 1 << 16
_BLOCK_BYTES = 1 << 20
_THREADS = 2  # most of the time goes to the kernel's making of files, which threads can share
_WHOLE_PATH = rb"(?<![\w.])(?:%b)(?![\w.-]|[/\\]\.\.)"  # and not one that goes up out of it
_HOMES = ("~", "$HOME", "${HOME}", "$(HOME)")
_HOME = "|".join(map(re.escape, _HOMES))
_PATH = re.compile(rf"(?:{_HOME}|\.\.|\b[A-Za-z]:)?(?:[/\\][\w.@+-]+)+")


class Mirror:
    """The copy, below `folder`, of the project at `top`. `pulse` raises when time is up."""

    def __init__(self, top: Path, folder: Path, pulse: Callable[[], None]) -> None:
        self.places: list[Path] = []  # the project, and what it uses outside itself
        self.left_out: list[Path] = []  # too large to copy, or unreadable
        self._top = top
        self._folder = folder
        self._pulse = pulse
        self._named_environments: list[Path] = []
        self._spellings: dict[bytes, bytes] = {}  # of each place, with that of its copy
        self._add_place(top)

    def counterpart(self, path: Path) -> Path:
        """Return where the copy of an absolute path is, or would be."""
        drive = re.sub(r"\W", "", path.drive)
        return self._folder.joinpath(drive, *path.parts[1:])

    def aim(self, content: bytes) -> bytes:
        """Make a text name the copy of each place that it names."""
        named = [spelling for spelling in self._spellings if spelling in content]
        if not named or b"\0" in content:
            return content
        longest_first = sorted(named, key=len, reverse=True)
        pattern = _WHOLE_PATH % b"|".join(map(re.escape, longest_first))
        return re.sub(pattern, lambda found: self._spellings[found[0]], content)

    def fill(self, launches: Iterable[Launch]) -> None:
        """Make the copy. `launches` are the commands that will run in it."""
        working, ignored = survey.sort_project(self._top, self._pulse)
        # People write this machine's paths in files such as `.env` and `Makefile`.
        settings = {*ignored, *self._top.iterdir()}
        for launch in launches:
            steps = resolve(launch.argv, ".", reader(launch.cwd))
            settings.update(launch.cwd / file for step in steps for file in step.files)
            self._follow_path(launch.cwd / launch.argv[0])
            for text in (*launch.argv, *launch.env.values()):
                self._follow_paths(text, launch.cwd)
        for file in settings:
            self._follow_paths(_text_of_small(file), file.parent)
        for link in filter(os.path.islink, working):
            self._follow_path(Path(link))
        wanted = ignored + self._named_environments
        environments, data = survey.sort_ignored(self._top, wanted, self._pulse)
        self._require_room(sum(part.size for part in environments))

        parts = [*environments, *self._within_limit(data)]
        for part in parts:
            self._add_place(part.path)
        self.counterpart(self._top).mkdir(parents=True, exist_ok=True)
        # Working files get new times, so that a build redoes the project's own code and no other.
        self._copy_all(survey.by_folder(working), keeps_times=False)
        for part in parts:
            self._copy_all(part.folders(), keeps_times=True)

    def _follow_paths(self, text: str, start: Path) -> None:
        for path in {*_PATH.findall(text), *filter(os.path.isabs, text.split(os.pathsep))}:
            with suppress(OSError, ValueError):
                self._follow_path(start / os.path.expanduser(re.sub(f"^(?:{_HOME})", "~", path)))

    def _follow_path(self, path: Path) -> None:
        """Learn of an environment that is used, or of another way to spell a place."""
        path = Path(os.path.normpath(path))
        for folder in takewhile(os.path.exists, (*reversed(path.parents), path)):
            real = Path(os.path.realpath(folder))
            if real not in self._named_environments and self._is_projects_environment(real):
                self._named_environments.append(real)
                self._add_place(real)
            if self._holds(real) and not self._holds(folder.parent.resolve()):
                self._add_spellings(folder, real)

    def _is_projects_environment(self, folder: Path) -> bool:
        if not os.path.exists(folder / "pyvenv.cfg"):
            return False
        if folder != Path(sys.prefix).resolve():
            return True
        # Our own is on many a PATH. It is the project's too only if that is installed in it.
        records = Path(sysconfig.get_path("purelib")).glob("*.dist-info/direct_url.json")
        return any(self._top.as_uri().encode() in record.read_bytes() for record in records)

    def _holds(self, path: Path) -> bool:
        return any(path.is_relative_to(place) for place in self.places)

    def _add_place(self, place: Path) -> None:
        if not self._holds(place):
            self.places.append(place)
            self._add_spellings(place, place)

    def _add_spellings(self, alias: Path, real: Path) -> None:
        copy = self.counterpart(real)
        spellings = {
            quote(alias.as_posix()): quote(copy.as_posix()),
            alias.as_posix(): copy.as_posix(),
            str(alias).replace("\\", "\\\\"): str(copy).replace("\\", "\\\\"),
            str(alias): str(copy),
        }
        if Path.home() in alias.parents:
            from_home = alias.relative_to(Path.home()).as_posix()
            for home in _HOMES:
                spellings[f"{home}/{from_home}"] = copy.as_posix()
        for spelling, replacement in spellings.items():
            self._spellings[os.fsencode(spelling)] = os.fsencode(replacement)

    def _require_room(self, size: int) -> None:
        if size > shutil.disk_usage(self._folder.parent).free // 2:
            raise ReceiptError(
                f"the temporary folder has no room for {size // 10**6:,} MB of installed packages. "
                "Set TMPDIR to one that has"
            )

    def _within_limit(self, data: Iterable[survey.Part]) -> Iterator[survey.Part]:
        room = min(survey.MAX_DATA_BYTES, shutil.disk_usage(self._folder.parent).free // 4)
        for part in sorted(data, key=lambda part: part.size):
            room -= part.size
            if room >= 0:
                yield part
            else:
                self.left_out.append(part.path)

    def _copy_all(self, folders: Iterable[survey.Folder], *, keeps_times: bool) -> None:
        def copy_folder(folder: survey.Folder) -> None:
            destination = self.counterpart(folder.path)
            destination.mkdir(parents=True, exist_ok=True)
            for name in folder.files:
                self._pulse()
                try:
                    self._copy(f"{folder.path}/{name}", f"{destination}/{name}", keeps_times)
                except (FileNotFoundError, FileExistsError, PermissionError):
                    self.left_out.append(folder.path / name)

        with ThreadPoolExecutor(_THREADS) as pool:
            try:
                list(pool.map(copy_folder, folders))
            finally:
                pool.shutdown(cancel_futures=True)

    def _copy(self, source: str, destination: str, keeps_times: bool) -> None:
        status = os.lstat(source)
        if system.is_link(status):
            target = self._target_in_copy(Path(source))
            os.symlink(target, destination, target_is_directory=os.path.isdir(source))
        elif stat.S_ISREG(status.st_mode):
            self._copy_file(source, destination, status)
            if keeps_times:
                os.utime(destination, ns=(status.st_atime_ns, status.st_mtime_ns))

    def _copy_file(self, source: str, destination: str, status: os.stat_result) -> None:
        def create(path: str, flags: int) -> int:
            return os.open(path, flags, stat.S_IMODE(status.st_mode) | stat.S_IWUSR)

        with open(source, "rb", buffering=0) as old, open(destination, "xb", opener=create) as new:
            if status.st_size <= _MAX_TEXT_BYTES:
                new.write(self.aim(old.read()))
                return
            while block := old.read(_BLOCK_BYTES):
                self._pulse()
                new.write(block)

    def _target_in_copy(self, link: Path) -> str:
        target = os.readlink(link)
        real = Path(os.path.realpath(link))
        named = Path(os.path.normpath(link.parent / target))
        if self._holds(named) and not os.path.isabs(target):
            return target
        if self._holds(real) or real in self._top.parents:
            return str(self.counterpart(real))
        return str(named)


def _text_of_small(file: Path) -> str:
    with suppress(OSError):
        if file.is_file() and file.stat().st_size <= _MAX_SETTINGS_BYTES:
            return file.read_text(errors="replace")
    return ""
