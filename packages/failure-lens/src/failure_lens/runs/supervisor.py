"""The process that stands between failure-lens and a check.

A process of its own can adopt the check's orphans without mixing them up with another run's, and
outlives a `kill -9` of failure-lens long enough to clear up. It runs as a script, and imports
nothing of ours. All platform code for trees of processes is here.

    stdin   One line of JSON names the command. One more byte ends its processes gently, and the
            end of input kills them at once.
    stdout  `STARTED`, then `EXITED` with the exit code, `ALONE` if it can tell that no process
            of the check is left, and at last `DONE`.
    stderr  The check's output.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from psutil import Process

STARTED = b"started\n"
EXITED = b"exited "
ALONE = b"alone\n"
DONE = b"done\n"

GRACE_SECONDS = 1.0  # after SIGTERM, for a check to stop its containers or remove its locks
PATIENCE_SECONDS = 5.0  # for a process that is not ours to kill, or is stuck in the kernel

_STDOUT = 1
_STDERR = 2

_ending = threading.Event()


def _say(message: bytes) -> None:
    with suppress(OSError):  # failure-lens has died
        os.write(_STDOUT, message)


def _report_exit(exit_code: int) -> None:
    if not _ending.is_set():  # a check that exits because it is being ended has given no verdict
        _say(b"%s%d\n" % (EXITED, exit_code))


if sys.platform == "win32":
    import ctypes

    _EXTENDED_LIMIT_INFORMATION = 9
    _LIMIT_FLAGS_INDEX = 4
    _KILL_ON_JOB_CLOSE = 0x2000

    class _Check:
        """A check in a job object, whose members all end when this process does."""

        def __init__(self, command: list[str] | str, cwd: str, env: dict[str, str]) -> None:
            _join_new_job()
            os.chdir(cwd)
            self._process = subprocess.Popen(
                command, env=env, stdin=subprocess.DEVNULL, stdout=_STDERR, stderr=_STDERR
            )

        def attend(self) -> None:
            """Report the check's exit, and return when failure-lens asks for the end."""
            threading.Thread(target=lambda: _report_exit(self._process.wait()), daemon=True).start()
            sys.stdin.buffer.read(1)

    def _join_new_job() -> None:
        kernel = ctypes.WinDLL("kernel32", use_last_error=True)
        kernel.CreateJobObjectW.restype = ctypes.c_void_p
        job = ctypes.c_void_p(kernel.CreateJobObjectW(None, None))
        words = 36 if sys.maxsize > 2**32 else 28  # in a JOBOBJECT_EXTENDED_LIMIT_INFORMATION
        limits = (ctypes.c_uint32 * words)()
        limits[_LIMIT_FLAGS_INDEX] = _KILL_ON_JOB_CLOSE
        size = ctypes.sizeof(limits)
        is_limited = kernel.SetInformationJobObject(job, _EXTENDED_LIMIT_INFORMATION, limits, size)
        this_process = ctypes.c_void_p(-1)
        if not (is_limited and kernel.AssignProcessToJobObject(job, this_process)):
            raise ctypes.WinError(ctypes.get_last_error())

    def end_orphans_of(supervisor: int) -> None:
        """Do nothing, as the job object ends what a supervisor leaves."""

else:
    _SET_CHILD_SUBREAPER = 36
    _MARK_VARIABLE = "FAILURE_LENS_CHECK"
    _WATCH_SECONDS = 0.25
    _ONLY_ASK = 0  # the signal that tells whether a process is there

    class _Check:
        """A check whose descendants are found by adopting them or, without Linux, by a mark."""

        def __init__(self, command: list[str] | str, cwd: str, env: dict[str, str]) -> None:
            self._adopts = _adopt_orphans()
            mark = None
            if not self._adopts:
                mark = os.urandom(8).hex()
                env = env | {_MARK_VARIABLE: mark}
            self._family = _Family(os.getpid(), mark)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if ignored, exit codes are thrown away
            self._process = subprocess.Popen(
                command,
                cwd=cwd,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=_STDERR,
                stderr=_STDERR,
                process_group=0,  # so that a script that signals its group spares the supervisor
            )

        def attend(self) -> None:
            """Report the check's exit, and end its processes when failure-lens asks or dies."""
            reaper = threading.Thread(target=self._reap, daemon=True)
            grace = 0.0
            try:
                reaper.start()
                if not self._adopts:
                    threading.Thread(target=self._watch, daemon=True).start()
                if sys.stdin.buffer.read(1):
                    grace = GRACE_SECONDS
            finally:
                _ending.set()
                # A process that adopts all orphans and has no child has no descendant.
                if reaper.is_alive() or not self._adopts:
                    self._family.end(grace)
                    reaper.join(1)

        def _reap(self) -> None:
            """Wait for the check and for every orphan, until there are none."""
            with suppress(ChildProcessError):
                while True:
                    pid, status = os.wait()
                    if pid == self._process.pid and self._process.returncode is None:
                        self._process.returncode = os.waitstatus_to_exitcode(status)
                        _report_exit(self._process.returncode)
            if self._adopts:
                _say(ALONE)

        def _watch(self) -> None:
            """Get to know descendants before they become orphans, in case they drop the mark."""
            while not _ending.is_set():
                self._family.refresh()
                _ending.wait(_WATCH_SECONDS)

    def _adopt_orphans() -> bool:
        with suppress(ImportError):
            import ctypes  # noqa: PLC0415 (some builds of Python lack it)

            if sys.platform == "linux":
                return not ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        return False

    class _Family:
        """The processes that a supervisor's check started.

        They are the members of the supervisor's session, which no process can join from outside,
        the processes that inherited the mark, and the descendants of all those.
        """

        def __init__(self, supervisor: int, mark: str | None = None) -> None:
            self._supervisor = supervisor
            self._mark = mark
            self._members: set[Process] = set()
            self._lock = threading.Lock()

        def refresh(self, read_marks: bool = False) -> None:
            """Look through the system's processes for members."""
            import psutil  # noqa: PLC0415 (slow, and most checks leave nothing behind)

            with self._lock:
                found = [process for process in self._members if process.is_running()]
                children: dict[int, list[Process]] = {}
                for pid in psutil.pids():
                    # macOS lists 0, which `getsid` takes to mean the caller.
                    if pid <= 1:
                        continue
                    with suppress(psutil.Error, OSError):
                        process = psutil.Process(pid)  # it never signals a later owner of its id
                        children.setdefault(process.ppid(), []).append(process)
                        is_in_session = self._supervisor in (pid, os.getsid(pid))
                        if is_in_session or (read_marks and self._has_mark(process)):
                            found.append(process)
                for parent in found:
                    if parent.is_running():  # or else its id and its children may be another's
                        found += children.pop(parent.pid, [])
                self._members = {process for process in found if process.pid != self._supervisor}

        def end(self, grace: float) -> None:
            """Send SIGTERM, and after `grace` seconds SIGKILL, until no member is left."""
            self.refresh(read_marks=True)
            if grace:
                self._signal(signal.SIGTERM)
            kill_at = time.monotonic() + grace
            empty_looks = 0  # a process can fork just before it dies, so it takes two in a row
            while empty_looks < 2 and time.monotonic() < kill_at + PATIENCE_SECONDS:
                number = signal.SIGKILL if time.monotonic() >= kill_at else _ONLY_ASK
                if self._signal(number):
                    empty_looks = 0
                    time.sleep(0.01)
                else:
                    empty_looks += 1
                self.refresh(read_marks=True)

        def _has_mark(self, process: "Process") -> bool:
            return self._mark is not None and process.environ().get(_MARK_VARIABLE) == self._mark

        def _signal(self, number: int) -> bool:
            """Signal every member. Return whether any was alive, and ours to signal."""
            import psutil  # noqa: PLC0415 (as above)

            any_alive = False
            for process in self._members:
                with suppress(psutil.Error):
                    was_alive = process.status() != psutil.STATUS_ZOMBIE
                    process.send_signal(number)  # to a zombie too: other threads of it may run
                    any_alive = any_alive or was_alive
            return any_alive

    def end_orphans_of(supervisor: int) -> None:
        """Kill what a supervisor left. It must be an unreaped child, so that its id is its own."""
        import psutil  # noqa: PLC0415 (as above)

        with suppress(psutil.Error):
            if psutil.Process(supervisor).ppid() == os.getpid():
                _Family(supervisor).end(grace=0)


def _supervise(command: list[str] | str, name: str, cwd: str, env: dict[str, str]) -> None:
    try:
        check = _Check(command, cwd, env)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        if getattr(error, "filename", None) == cwd:
            name = f"{name} in {cwd}"
        os.write(_STDERR, f"error: could not start {name}: {cause}\n".encode(errors="replace"))
        return
    _say(STARTED)
    # From here on the output ends when the check's processes let go of it.
    os.dup2(os.open(os.devnull, os.O_WRONLY), _STDERR)
    check.attend()


def main() -> None:
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    request = json.loads(sys.stdin.buffer.readline())
    _supervise(request["command"], request["name"], request["cwd"], request["env"])
    _ending.set()
    _say(DONE)


if __name__ == "__main__":
    main()
