"""Running a command under a supervisor, with the user's own rights."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

from failure_lens.execution.launching import programs, supervisor
from failure_lens.execution.launching.base import Ending, Launch, Output, Stop, refuse
from failure_lens.models import Status
from receipt_core.errors import ReceiptError, describe

_POLL_SECONDS = 0.05
_LINGER_SECONDS = 0.5  # for a child such as `tee` to write its last lines after the check's exit
_DRAIN_SECONDS = 3.0  # for the output to end once the processes have
_KILLED = -9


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
                supervised.output_ended.wait(_LINGER_SECONDS)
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
        "command": programs.command_line(launch),
        "name": launch.argv[0],
        "cwd": str(launch.cwd),
        "env": dict(launch.env),
    }
    return json.dumps(request).encode() + b"\n"


class _Supervised:
    """Our end of a supervisor. Threads read its pipes, as Windows cannot poll them."""

    def __init__(self, argv: Sequence[str], env: Mapping[str, str] | None, output: Output) -> None:
        self.output_ended = threading.Event()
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
        """Have the command started."""
        threading.Thread(target=self._read_output, daemon=True).start()
        self._listener.start()
        assert self._process.stdin
        with suppress(OSError):  # a supervisor that died shows by saying nothing
            self._process.stdin.write(request)
            self._process.stdin.flush()

    def wait(self, deadline: float, stop: Stop) -> Ending:
        """Wait for the command's exit, the deadline or `stop`."""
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
