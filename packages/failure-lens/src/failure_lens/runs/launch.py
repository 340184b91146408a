"""Starting a command under a supervisor, with no shell and no input."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Protocol

from failure_lens.runs import supervisor
from failure_lens.runs.results import Status
from receipt_core import system
from receipt_core.errors import ReceiptError, describe

Output = Callable[[bytes], None]  # takes the command's stdout and stderr, as they come
Stop = Callable[[], bool]  # is polled, and ends the command when it turns true

_DEFAULT_PATHEXT = ".COM;.EXE;.BAT;.CMD"
_BATCH_SUFFIXES = (".bat", ".cmd")
_SPECIAL_IN_QUOTES = '"%\r\n'  # cmd.exe acts on these even between double quotes
_POLL_SECONDS = 0.05
_LINGER_SECONDS = 0.5  # for a child such as `tee` to write its last lines after the check's exit
_DRAIN_SECONDS = 3.0  # for the output to end once the processes have
_KILLED = -9


def never() -> bool:
    return False


class Launch(NamedTuple):
    argv: tuple[str, ...]
    cwd: Path
    env: Mapping[str, str]
    writable: tuple[Path, ...] = ()  # folders of ours, which a sandbox must leave open to it


class Ending(NamedTuple):
    status: Status
    exit_code: int | None  # negative for a signal; None when there was no exit to see
    duration_seconds: float = 0.0


class Launcher(Protocol):
    """A way to run a command with no shell and no input, and to leave no process of it behind."""

    def run(self, launch: Launch, output: Output, timeout: float, stop: Stop) -> Ending:
        """Run the command until it exits, `timeout` seconds pass or `stop` turns true."""


def refuse(output: Output, message: str) -> Ending:
    """Say in a command's output why it was not started."""
    output(f"error: {message}\n".encode(errors="replace"))
    return Ending("launch_error", None)


@contextmanager
def stop_on_signals() -> Iterator[Stop]:
    """Yield a function that turns true on Ctrl-C, SIGTERM or a hang-up."""
    received: list[int] = []
    previous = {}
    for number in _ending_signals():
        previous[number] = signal.signal(number, lambda number, _frame: received.append(number))
    try:
        yield lambda: bool(received)
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _ending_signals() -> list[int]:
    if threading.current_thread() is not threading.main_thread():
        return []  # no other thread can hear them
    names = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
    signals = {name: getattr(signal, name) for name in names if hasattr(signal, name)}
    if "SIGHUP" in signals and signal.getsignal(signals["SIGHUP"]) == signal.SIG_IGN:
        del signals["SIGHUP"]  # this is under nohup
    return list(signals.values())


def find_program(launch: Launch) -> Path | None:
    """Return the file that the command would start, or None if it is not on the command's PATH.

    A program that is named with its folder is returned whether or not it exists.
    """
    name = launch.argv[0]
    folders = [launch.cwd / folder for folder in os.get_exec_path(launch.env)]
    if system.IS_WINDOWS:
        return _find_on_windows(launch, folders)
    if os.path.dirname(name):
        return launch.cwd / name
    found = shutil.which(name, path=os.pathsep.join(map(str, folders)))
    return Path(found) if found else None


def _command_line(launch: Launch) -> Sequence[str] | str:
    """Return what to give `subprocess.Popen`, or raise an error if it would not arrive as it is."""
    if not system.IS_WINDOWS:
        return launch.argv
    program = str(find_program(launch) or launch.argv[0])
    argv = [program, *launch.argv[1:]]
    if program.lower().endswith(_BATCH_SUFFIXES):
        return batch_command_line(argv, os.environ.get("COMSPEC", "cmd.exe"))
    return argv


def batch_command_line(argv: Sequence[str], shell: str) -> str:
    """Spell the call of a .cmd or .bat file, which Windows can only run through cmd.exe."""
    words = []
    for argument in argv:
        if any(character in argument for character in _SPECIAL_IN_QUOTES):
            raise ReceiptError(
                f"{argument!r} cannot be passed to {os.path.basename(argv[0])} as text: Windows "
                'runs a batch file through a shell, which acts on ", % and line breaks.'
            )
        if re.fullmatch(r"[\w./:@+-]+", argument):
            words.append(argument)
        else:
            final_backslashes = argument[len(argument.rstrip("\\")) :]  # would escape the quote
            words.append(f'"{argument}{final_backslashes}"')
    return f'"{shell}" /d /v:off /s /c "{" ".join(words)}"'


def _find_on_windows(launch: Launch, folders: list[Path]) -> Path | None:
    """Search as cmd.exe does: `./gradlew` is `gradlew.bat`, and never the shell script."""
    name = launch.argv[0]
    suffixes = launch.env.get("PATHEXT", _DEFAULT_PATHEXT).lower().split(";")
    suffixes = [suffix for suffix in suffixes if suffix]
    if name.lower().endswith(tuple(suffixes)):
        suffixes = [""]
    has_folder = bool(os.path.dirname(name))
    searched = [launch.cwd] if has_folder else [launch.cwd, *folders]
    for folder in searched:
        for suffix in suffixes:
            candidate = folder / f"{name}{suffix}"
            if candidate.is_file():
                return candidate
    return launch.cwd / name if has_folder else None


class LocalLauncher:
    """Runs commands on this machine.

    `wrapper` is a command that the supervisor is to run under, with the variables `wrapper_env`.
    """

    def __init__(
        self, wrapper: Sequence[str] = (), wrapper_env: Mapping[str, str] | None = None
    ) -> None:
        self._supervisor_argv = [*wrapper, sys.executable, "-P", "-W", "ignore"]
        self._supervisor_argv.append(supervisor.__file__)
        self._supervisor_env = wrapper_env

    def run(self, launch: Launch, output: Output, timeout: float, stop: Stop) -> Ending:
        """Run the command until it exits, `timeout` seconds pass or `stop` turns true."""
        started = time.monotonic()
        try:
            request = _request(launch)
            supervised = _Supervised(self._supervisor_argv, self._supervisor_env, output)
        except OSError as error:
            return refuse(output, f"could not start {launch.argv[0]}: {describe(error)}")
        except ReceiptError as error:
            return refuse(output, str(error))

        try:
            supervised.send(request)
            ending = supervised.wait(started + timeout, stop)
            ending = ending._replace(duration_seconds=round(time.monotonic() - started, 3))
            if ending.status in ("passed", "failed"):
                supervised.writers_gone.wait(_LINGER_SECONDS)
        finally:
            supervised.end()

        if ending.status != "interrupted" and not supervised.output_ended.is_set():
            output(b"\nerror: a process that could not be ended still holds the check's output.")
            return ending._replace(status="capture_error")
        if ending.status == "capture_error":
            output(b"\nerror: the check's supervisor was killed, so its exit code is unknown.")
        return ending


def _request(launch: Launch) -> bytes:
    request = {
        "command": _command_line(launch),
        "name": launch.argv[0],
        "cwd": str(launch.cwd),
        "env": dict(launch.env),
    }
    return json.dumps(request).encode() + b"\n"


class _Supervised:
    """Our end of a supervisor. Threads read its pipes, as Windows cannot poll them."""

    def __init__(self, argv: Sequence[str], env: Mapping[str, str] | None, output: Output) -> None:
        self.output_ended = threading.Event()
        self.writers_gone = threading.Event()  # a wrapper may keep the output open after that
        self._output: Output | None = output
        self._output_lock = threading.Lock()
        self._reported = threading.Event()
        self._messages: list[bytes] = []
        self._process = subprocess.Popen(
            argv,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,  # out of reach of the terminal's Ctrl-C
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self._listener = threading.Thread(target=self._read_messages, daemon=True)

    def send(self, request: bytes) -> None:
        threading.Thread(target=self._read_output, daemon=True).start()
        self._listener.start()
        assert self._process.stdin
        with suppress(OSError):  # a supervisor that died shows by saying nothing
            self._process.stdin.write(request)
            self._process.stdin.flush()

    def wait(self, deadline: float, stop: Stop) -> Ending:
        while not self._reported.wait(_POLL_SECONDS):
            if stop():
                return Ending("interrupted", None)
            if time.monotonic() >= deadline:
                return Ending("timeout", _KILLED)

        for message in self._messages:
            if message.startswith(supervisor.EXITED):
                exit_code = int(message.removeprefix(supervisor.EXITED))
                status: Status = "passed" if exit_code == 0 else "failed"
                return Ending(status, exit_code)
        if stop():
            return Ending("interrupted", None)
        if supervisor.STARTED in self._messages:
            return Ending("capture_error", None)
        return Ending("launch_error", None)

    def end(self) -> None:
        """End all of the command's processes, and take what output is left."""
        assert self._process.stdin
        with suppress(OSError), self._process.stdin as pipe:
            pipe.write(b"\n")
        if self._listener.is_alive():
            self._listener.join(supervisor.GRACE_SECONDS + 2 * supervisor.PATIENCE_SECONDS)
        if supervisor.DONE not in self._messages:
            supervisor.end_orphans_of(self._process.pid)
            self._process.kill()
        self._process.wait()
        self.output_ended.wait(_DRAIN_SECONDS)
        with self._output_lock:
            self._output = None

    def _read_messages(self) -> None:
        assert self._process.stdout
        with self._process.stdout as pipe:
            for message in pipe:
                self._messages.append(message)
                if message.startswith(supervisor.EXITED):
                    self._reported.set()
                if message == supervisor.ALONE:
                    self.writers_gone.set()
        self._reported.set()

    def _read_output(self) -> None:
        assert self._process.stderr
        with self._process.stderr as pipe:
            while data := os.read(pipe.fileno(), 1 << 16):
                with self._output_lock:
                    if self._output is None:
                        return
                    self._output(data)
        self.output_ended.set()
        self.writers_gone.set()
