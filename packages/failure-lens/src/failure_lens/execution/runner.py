"""Running one check to its end, and leaving nothing of it behind."""

import json
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from failure_lens.execution import supervisor
from failure_lens.logs.capture import Capture
from failure_lens.logs.log import Log
from failure_lens.models import Status
from receipt_core.errors import describe
from receipt_core.redact import secret_values

_POLL_SECONDS = 0.05
_LINGER_SECONDS = (
    0.5  # for a child such as `tee` to write its last lines after the check has exited
)
_DRAIN_SECONDS = 3.0  # for the output to end once the tree has
_KILLED = -9


@dataclass(frozen=True)
class Execution:
    status: Status
    exit_code: int | None  # negative for a signal; None when there was no exit to see
    duration_seconds: float
    log: Log


def execute(
    argv: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    timeout: float,
    root: Path,
    stop: Callable[[], bool] = lambda: False,
) -> Execution:
    """Run a command with no shell and no input. `stop` is polled from the calling thread."""
    capture = Capture(root, secret_values(env))
    started = time.monotonic()
    try:
        check = _Check(capture)
    except OSError as error:
        capture.feed(
            f"error: could not start {argv[0]}: {describe(error)}".encode(errors="replace")
        )
        return Execution("launch_error", None, 0.0, capture.finish())
    try:
        check.launch(argv, cwd, env)
        status, exit_code = check.wait(started + timeout, stop)
        duration = round(time.monotonic() - started, 3)
        if status in ("passed", "failed"):
            check.output_ended.wait(_LINGER_SECONDS)
    finally:
        check.end()
    if status != "interrupted" and not check.output_ended.is_set():
        status = "capture_error"
        capture.feed(
            b"\nerror: a process that could not be ended still holds the check's output open."
        )
    elif status == "capture_error":
        capture.feed(
            b"\nerror: the process that watched the check was killed, so the check's exit code is unknown."
        )
    return Execution(status, exit_code, duration, capture.finish())


class _Check:
    """Our end of a supervisor. Threads read its pipes, as Windows cannot poll them."""

    def __init__(self, capture: Capture) -> None:
        self.output_ended = threading.Event()
        self._capture: Capture | None = capture
        self._feeding = threading.Lock()
        self._report = b""
        self._is_tidy = False
        self._process = supervisor.start()
        self._reader = threading.Thread(target=self._read_output, daemon=True)
        self._listener = threading.Thread(target=self._read_report, daemon=True)
        self._reported = threading.Event()

    def launch(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> None:
        self._reader.start()
        self._listener.start()
        assert self._process.stdin
        with suppress(OSError):  # a supervisor that died shows as a missing report
            self._process.stdin.write(
                json.dumps({"argv": [*argv], "cwd": str(cwd), "env": {**env}}).encode() + b"\n"
            )
            self._process.stdin.flush()

    def wait(self, deadline: float, stop: Callable[[], bool]) -> tuple[Status, int | None]:
        while not self._reported.wait(_POLL_SECONDS):
            if stop():
                return "interrupted", None
            if time.monotonic() >= deadline:
                return "timeout", _KILLED
        if not self._report:
            return "interrupted" if stop() else "capture_error", None
        exit_code = json.loads(self._report)
        return (
            "launch_error" if exit_code is None else "failed" if exit_code else "passed",
            exit_code,
        )

    def end(self) -> None:
        """End the tree, and take what output is left."""
        assert self._process.stdin
        with suppress(OSError), self._process.stdin as pipe:
            pipe.write(b"\n")
        if self._listener.is_alive():
            self._listener.join(supervisor.GRACE_SECONDS + 2 * supervisor.PATIENCE_SECONDS)
        if not self._is_tidy:
            supervisor.end_tree(self._process.pid)
            self._process.kill()
        self._process.wait()
        self.output_ended.wait(_DRAIN_SECONDS)
        with self._feeding:
            self._capture = None

    def _read_report(self) -> None:
        assert self._process.stdout
        with self._process.stdout as pipe:
            for line in pipe:
                if line == supervisor.DONE:
                    self._is_tidy = True
                else:
                    self._report = line
                    self._reported.set()
        self._reported.set()

    def _read_output(self) -> None:
        assert self._process.stderr
        with self._process.stderr as pipe:
            while data := os.read(pipe.fileno(), 1 << 16):
                with self._feeding:
                    if not self._capture:
                        return
                    self._capture.feed(data)
        self.output_ended.set()


@contextmanager
def stop_on_signals() -> Iterator[Callable[[], bool]]:
    """Yield a `stop` that turns true on Ctrl-C, SIGTERM or a hang-up. Only the main thread can hear them."""
    received: list[int] = []
    names = (
        ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
        if threading.current_thread() is threading.main_thread()
        else ()
    )
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    if (hang_up := getattr(signal, "SIGHUP", 0)) in numbers and signal.getsignal(
        hang_up
    ) == signal.SIG_IGN:
        numbers.remove(hang_up)  # under nohup
    previous = {
        number: signal.signal(number, lambda number, _: received.append(number))
        for number in numbers
    }
    try:
        yield lambda: bool(received)
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
