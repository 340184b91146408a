"""Running a command in bubblewrap, with no network and nowhere to write but the project.

The supervisor runs inside the sandbox too. Seen from outside, bubblewrap would turn a crash or a
missing program into an ordinary exit code.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from failure_lens.runs.launch import Ending, Launch, Launcher, LocalLauncher, Output, Stop, refuse
from failure_lens.runs.policy import POLICY_NAMES, Check
from receipt_core.client_sandbox import Sandbox
from receipt_core.files import CREDENTIALS_IN_HOME
from receipt_core.git import find_repository
from receipt_core.state import LENS_FOLDER, STATE_FOLDERS, state_folder

_ISOLATION = (
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
    *("--unshare-net", "--unshare-pid", "--unshare-ipc"),
    *("--cap-drop", "ALL", "--die-with-parent"),
)
_PROBE_SECONDS = 30
_MAX_STARTS = 3

# Writing to these would let a check change the gate, or have a command run outside the sandbox.
_SETTINGS = (
    *POLICY_NAMES,
    *("umbrella.toml", ".git", ".github", ".husky", ".vscode", ".mcp.json"),
    *(".claude", ".codex", ".cursor", ".gemini", ".opencode", "opencode.json", "opencode.jsonc"),
)

_PRIVATE_FOLDERS = ("/tmp", "/var/tmp", "/run")  # each is new and empty
# Parts of /tmp may be shown again, read-only, under a name that a tool would choose for itself.
_TEMPORARY_FOLDER = "/tmp/sandboxed"

# The check can read the supervisor's variables in /proc, so it gets only what Python needs.
_SUPERVISOR_VARIABLES = ("HOME", "LANG", "LC_ALL", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPATH")

# Tools that must write a cache get one of their own: the user's own is trusted by programs that run
# outside the sandbox. Those that would wait for the network are told that there is none.
_CACHE_VARIABLES = {"UV_CACHE_DIR": "uv", "GOCACHE": "go", "npm_config_cache": "npm"}
_OFFLINE_VARIABLES = {
    "UV_OFFLINE": "1",
    "CARGO_NET_OFFLINE": "true",
    "GOPROXY": "off",
    "npm_config_update_notifier": "false",
}


class Scratch(NamedTuple):
    """A folder with copies, in which a check runs so that their originals stay as they are."""

    folder: Path
    originals: Sequence[Path]


class _Rights(NamedTuple):
    """What a sandboxed command may do, beyond writing in its project and its own /tmp."""

    network: bool
    writable: tuple[Path, ...]

    def within(self, limit: "_Rights") -> "_Rights":
        allowed = [path.resolve() for path in limit.writable]
        writable = [
            path for path in self.writable if any(map(path.resolve().is_relative_to, allowed))
        ]
        return _Rights(self.network and limit.network, tuple(writable))


_client_rights: ContextVar[_Rights | None] = ContextVar("client_rights", default=None)


def sandbox_problem() -> str | None:
    """Say why no check can be sandboxed on this machine, or return None if one can."""
    if not sys.platform.startswith("linux"):
        return "The sandbox needs bubblewrap, which runs only on Linux."
    bubblewrap = shutil.which("bwrap")
    if bubblewrap is None:
        return "The sandbox needs bubblewrap. Install your system's `bubblewrap` package."
    argv = [bubblewrap, *_ISOLATION, bubblewrap, "--version"]
    try:
        done = subprocess.run(
            argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PROBE_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"bubblewrap could not be started: {error}."
    if done.returncode == 0:
        return None
    cause = done.stderr.decode(errors="replace").strip().partition("\n")[0]
    return (
        f"The system refused bubblewrap ({cause}). It needs user namespaces, which containers and "
        "Ubuntu's AppArmor may restrict."
    )


def reason_to_leave_to_shell(sandbox: Sandbox | None) -> str | None:
    """Say why no check can be run with as few rights as a client's sandbox gives, if none can."""
    if sandbox is None:
        return None
    if not sandbox.writes_project:
        return "The client's shell may not write in the project."
    problem = sandbox_problem()
    return problem and f"The client confines its shell, and Receipts cannot do the same. {problem}"


@contextmanager
def confined_like(sandbox: Sandbox | None) -> Iterator[None]:
    """Give the commands that this thread starts no more rights than the agent's shell has.

    It is no part of the policy, so a result is as fresh as one from that shell. Ask
    `reason_to_leave_to_shell` first: where there can be no sandbox, nothing is started.
    """
    rights = _Rights(sandbox.network, tuple(sandbox.writable)) if sandbox else None
    earlier = _client_rights.set(rights)
    try:
        yield
    finally:
        _client_rights.reset(earlier)


def is_confined() -> bool:
    return _client_rights.get() is not None


def launcher_for(check: Check, root: Path, project: Path, scratch: Scratch | None) -> Launcher:
    """Choose how to run a check in `root`, which is `project` or its copy in `scratch`."""
    rights = _client_rights.get()
    if check.sandbox:
        in_policy = _rights_in_policy(check, root)
        rights = in_policy.within(rights) if rights else in_policy
    if rights is None:
        return _SparingLauncher(scratch) if scratch and not sandbox_problem() else LocalLauncher()
    if scratch:
        rights = rights._replace(writable=(*rights.writable, scratch.folder))
    return _SandboxLauncher(check, root, project, rights)


def absent_settings(root: Path) -> set[str]:
    """Name the settings that a sandboxed check could create, as only what exists can be guarded."""
    return {name for name in _SETTINGS if not os.path.lexists(root / name)}


def _rights_in_policy(check: Check, root: Path) -> _Rights:
    named = [Path(os.path.normpath(root / os.path.expanduser(path))) for path in check.writable]
    # The project is writable anyway, and a link that is put in it must not open its target.
    return _Rights(False, tuple(path for path in named if not path.is_relative_to(root)))


class _SparingLauncher:
    """Runs commands that may do anything but write in the originals of their copy."""

    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch

    def run(self, launch: Launch, output: Output, timeout: float, stop: Stop) -> Ending:
        wrapper = [shutil.which("bwrap") or "bwrap", "--dev-bind", "/", "/"]
        for path in _existing(self._scratch.originals):
            wrapper += ["--ro-bind", str(path), str(path)]
        # The temporary folder may lie in the project.
        for path in _existing([self._scratch.folder, *launch.writable]):
            wrapper += ["--bind", str(path), str(path)]
        return LocalLauncher([*wrapper, "--"]).run(launch, output, timeout, stop)


class _SandboxLauncher:
    """Runs commands that may write only in `root`, a private /tmp and what `rights` allow.

    `project` is the user's own folder, of which `root` may be a copy.
    """

    def __init__(self, check: Check, root: Path, project: Path, rights: _Rights) -> None:
        self._check = check
        self._root = root
        self._project = project
        self._rights = rights

    def run(self, launch: Launch, output: Output, timeout: float, stop: Stop) -> Ending:
        """Run the command in the sandbox. Where there can be none, do not run it."""
        problem = sandbox_problem()
        if problem:
            return refuse(output, f"this check must be sandboxed, and was not run. {problem}")
        folder = state_folder(self._project / LENS_FOLDER) / "sandbox"
        cache = folder / "cache"
        empty_file = folder / "empty"
        writable = (*self._rights.writable, *launch.writable)
        try:
            cache.mkdir(parents=True, exist_ok=True)
            empty_file.touch()
            for path in writable:
                if self._check.sandbox and not path.exists():
                    path.mkdir(parents=True)
        except OSError as error:
            return refuse(output, f"the sandbox could not be set up: {error}")

        launch = self._with_sandbox_variables(launch, cache)
        tried: list[list[str]] = []
        ending = Ending("launch_error", None)
        # A socket may vanish between being listed and being covered, and bubblewrap then fails.
        while ending.status == "launch_error" and len(tried) < _MAX_STARTS:
            arguments = _mounts(launch, self._root, self._project, writable, cache, empty_file)
            if arguments in tried:
                break
            tried.append(arguments)
            ending = self._launcher_inside(arguments).run(launch, output, timeout, stop)
        return ending

    def _with_sandbox_variables(self, launch: Launch, cache: Path) -> Launch:
        variables = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), _TEMPORARY_FOLDER)
        variables |= {name: str(cache / folder) for name, folder in _CACHE_VARIABLES.items()}
        if not self._rights.network:
            variables |= _OFFLINE_VARIABLES
        if self._check.sandbox:  # any other check must do what it would in the agent's shell
            variables["UV_NO_SYNC"] = "1"
        for name, _value in self._check.env:
            variables.pop(name, None)
        return launch._replace(env={**launch.env, **variables})

    def _launcher_inside(self, mount_arguments: Sequence[str]) -> LocalLauncher:
        wrapper = [shutil.which("bwrap") or "bwrap", *_ISOLATION, *mount_arguments]
        if self._rights.network:
            resolver = os.path.realpath("/etc/resolv.conf")  # often a link into /run
            wrapper += ["--share-net", "--ro-bind-try", resolver, resolver]
        env = {name: os.environ[name] for name in _SUPERVISOR_VARIABLES if name in os.environ}
        return LocalLauncher([*wrapper, "--"], env)


def _mounts(
    launch: Launch,
    root: Path,
    project: Path,
    writable: Sequence[Path],
    cache: Path,
    empty_file: Path,
) -> list[str]:
    """Return the mounts for a command that runs in `root`, the project or a copy of it.

    All starts out read-only. A later mount covers an earlier one, so the order matters.
    """
    private = [
        path for path in map(Path, _PRIVATE_FOLDERS) if path.is_dir() and not path.is_symlink()
    ]
    needed = _needed_paths(launch, [root, project, *writable])
    shown_again = _top_entries(needed, private)
    opened = _existing([*writable, root])

    mounts: list[str] = []
    for folder in private:
        mounts += ["--tmpfs", str(folder)]
    for path in shown_again:
        mounts += ["--ro-bind-try", str(path), str(path)]
    for path in opened:
        mounts += ["--bind", str(path), str(path)]
    mounts += ["--tmpfs", _TEMPORARY_FOLDER]
    for path in _existing(_protected_paths(root, project)):
        mounts += ["--ro-bind", str(path), str(path)]
    mounts += ["--bind", os.path.realpath(cache), os.path.realpath(cache)]

    credentials = [Path.home() / name for name in CREDENTIALS_IN_HOME]
    hidden = [path for path in _existing(credentials) if path not in opened]
    for path in hidden:
        if path.is_dir():
            mounts += ["--tmpfs", str(path), "--remount-ro", str(path)]
        else:
            mounts += ["--ro-bind", str(empty_file), str(path)]

    # A socket can be used through a read-only mount, and leads to a program outside.
    for socket in _existing(_listening_sockets()):
        is_in_view = _is_within(socket, [*shown_again, *opened]) or not _is_within(socket, private)
        if is_in_view and not _is_within(socket, [*hidden, Path("/dev")]):
            mounts += ["--ro-bind", str(empty_file), str(socket)]
    return mounts


def _needed_paths(launch: Launch, folders: Iterable[Path]) -> list[Path]:
    """List the paths that the command or the supervisor is known to use."""
    texts = [*launch.argv, *sys.path, sys.executable, sys.base_prefix, __file__]
    for value in launch.env.values():
        texts += value.split(os.pathsep)
    for folder in folders:
        texts += [str(folder), str(folder / ".venv/bin/python")]
        repository = find_repository(folder)
        if repository:
            texts.append(str(repository.common))
    paths = [Path(os.path.normpath(text)) for text in texts if text.startswith("/")]
    return [*paths, *_existing(paths)]


def _top_entries(paths: Sequence[Path], folders: Sequence[Path]) -> list[Path]:
    """List the direct entries of `folders` that hold one of the paths."""
    entries = set()
    for folder in folders:
        for path in paths:
            if path != folder and path.is_relative_to(folder):
                entries.add(folder / path.relative_to(folder).parts[0])
    return sorted(entries)


def _protected_paths(root: Path, project: Path) -> list[Path]:
    folders = {root, project}
    paths = []
    repository = find_repository(project)
    if repository:
        folders.add(repository.top)  # `writable` may have opened it
        paths.append(repository.common)
    for folder in folders:
        paths += [folder / name for name in (*_SETTINGS, *STATE_FOLDERS)]
    return paths


def _listening_sockets() -> list[Path]:
    try:
        table = os.fsdecode(Path("/proc/net/unix").read_bytes())
    except OSError:
        return []
    names = {row.split(maxsplit=7)[-1] for row in table.splitlines() if row}
    paths = [Path(name) for name in names if name.startswith("/")]
    return [path for path in paths if os.path.exists(path) and path.is_socket()]


def _existing(paths: Iterable[Path]) -> list[Path]:
    """Resolve the paths that exist, as bubblewrap cannot mount on a link. Parents come first."""
    return sorted({Path(os.path.realpath(path)) for path in paths if os.path.exists(path)})


def _is_within(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)
