"""Running a command in bubblewrap, with no network and nowhere to write but the project.

The supervisor runs inside the sandbox too. Seen from outside, bubblewrap would turn a crash or a
missing program into an ordinary exit code.
"""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from failure_lens.execution.launching import mounts
from failure_lens.execution.launching.base import Ending, Launch, Output, Stop, refuse
from failure_lens.execution.launching.local import LocalLauncher
from receipt_core.state import LENS_FOLDER, state_folder

_ISOLATION = (
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
    *("--unshare-net", "--unshare-pid", "--unshare-ipc"),
    *("--cap-drop", "ALL", "--die-with-parent"),
)
_PROBE_SECONDS = 30
_MAX_STARTS = 3

# The check can read the supervisor's variables in /proc, so it gets only what Python needs.
_SUPERVISOR_VARIABLES = ("HOME", "LANG", "LC_ALL", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPATH")

# Tools that must write a cache get one of their own: the user's own is trusted by programs that run
# outside the sandbox. Those that would wait for the network are told that there is none.
_CACHE_VARIABLES = {"UV_CACHE_DIR": "uv", "GOCACHE": "go", "npm_config_cache": "npm"}
_SANDBOX_VARIABLES = {
    "TMPDIR": mounts.TEMPORARY_FOLDER,
    "TEMP": mounts.TEMPORARY_FOLDER,
    "TMP": mounts.TEMPORARY_FOLDER,
    "UV_OFFLINE": "1",
    "UV_NO_SYNC": "1",
    "CARGO_NET_OFFLINE": "true",
    "GOPROXY": "off",
    "npm_config_update_notifier": "false",
}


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


class SandboxLauncher:
    """Runs commands that may write only in `root`, a private /tmp and the `writable` paths.

    `project` is the user's own folder, of which `root` may be a copy. `own_variables` are those
    that the policy sets, which the sandbox's defaults leave alone.
    """

    def __init__(
        self, root: Path, project: Path, writable: Sequence[Path], own_variables: Sequence[str]
    ) -> None:
        self._root = root
        self._project = project
        self._writable = writable
        self._own_variables = own_variables

    def run(self, launch: Launch, output: Output, timeout: float, stop: Stop) -> Ending:
        """Run the command in the sandbox. Where there can be none, do not run it."""
        problem = sandbox_problem()
        if problem:
            return refuse(output, f"this check has sandbox = true, and was not run. {problem}")
        folder = state_folder(self._project / LENS_FOLDER) / "sandbox"
        cache = folder / "cache"
        empty_file = folder / "empty"
        try:
            cache.mkdir(parents=True, exist_ok=True)
            empty_file.touch()
            for path in self._writable:
                if not path.exists():
                    path.mkdir(parents=True)
        except OSError as error:
            return refuse(output, f"the sandbox could not be set up: {error}")

        launch = self._with_sandbox_variables(launch, cache)
        with _guard_absent_settings(self._root, folder / "set-aside", output):
            tried: list[list[str]] = []
            ending = Ending("launch_error", None)
            # A socket may vanish between being listed and being covered, and bubblewrap then fails.
            while ending.status == "launch_error" and len(tried) < _MAX_STARTS:
                arguments = mounts.arguments(
                    launch, self._root, self._project, self._writable, cache, empty_file
                )
                if arguments in tried:
                    break
                tried.append(arguments)
                ending = _launcher_inside(arguments).run(launch, output, timeout, stop)
            return ending

    def _with_sandbox_variables(self, launch: Launch, cache: Path) -> Launch:
        caches = {name: str(cache / folder) for name, folder in _CACHE_VARIABLES.items()}
        env = dict(launch.env)
        for name, value in (_SANDBOX_VARIABLES | caches).items():
            if name not in self._own_variables:
                env[name] = value
        return launch._replace(env=env)


def _launcher_inside(mount_arguments: Sequence[str]) -> LocalLauncher:
    wrapper = [shutil.which("bwrap") or "bwrap", *_ISOLATION, *mount_arguments, "--"]
    env = {name: os.environ[name] for name in _SUPERVISOR_VARIABLES if name in os.environ}
    return LocalLauncher(wrapper, env)


@contextmanager
def _guard_absent_settings(root: Path, set_aside: Path, output: Output) -> Iterator[None]:
    """Keep a check from creating the settings that it could not change if they existed.

    Only what exists can be mounted read-only. An empty folder shows in no snapshot, so one stands
    in for each that is missing. An empty file would show, so a new file is moved away afterwards.
    """
    stand_ins = _absent(root, mounts.SETTINGS_FOLDERS)
    absent_files = _absent(root, (*mounts.SETTINGS_FILES, ".git"))
    try:
        for folder in stand_ins:
            with suppress(OSError):
                folder.mkdir()
        yield
    finally:
        for folder in stand_ins:
            with suppress(OSError):  # the user may have put something in it meanwhile
                folder.rmdir()
        for file in filter(os.path.lexists, absent_files):
            set_aside.mkdir(parents=True, exist_ok=True)
            moved = shutil.move(file, set_aside / f"{time.time_ns()}-{file.name}")
            message = f"\nA sandboxed check may not create {file.name}. It was moved to {moved}.\n"
            output(message.encode(errors="replace"))


def _absent(root: Path, names: Sequence[str]) -> list[Path]:
    return [root / name for name in names if not os.path.lexists(root / name)]
