"""The process that stands between failure-lens and a check. All platform code for process trees is here.

A process of its own can adopt the check's orphans without mixing them up with another run's, and outlives a `kill -9`
of failure-lens long enough to clear up. It runs as a script, and imports nothing of ours.

    stdin   one line of JSON that names the command; one more byte ends the tree, and the end of input kills it at once
    stdout  one line of JSON when the check exits (its exit code, or null if it could not start), and at last `DONE`
    stderr  the check's output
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

DONE = b"done\n"
GRACE_SECONDS = (
    1.0  # between SIGTERM and SIGKILL, for a check to stop its containers or remove its locks
)
PATIENCE_SECONDS = 5.0  # for a process that is not ours to kill, or is stuck in the kernel

_ending = threading.Event()


def start() -> "subprocess.Popen[bytes]":
    """Start a supervisor in a session of its own, out of reach of the terminal's Ctrl-C."""
    pipe = subprocess.PIPE
    flags = getattr(subprocess, "CREATE_NO_WINDOW", 0)
    argv = [sys.executable, "-P", "-W", "ignore", __file__]
    return subprocess.Popen(
        argv, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True, creationflags=flags
    )


if sys.platform == "win32":

    def _launch(argv: list[str], cwd: str, env: dict[str, str]) -> "subprocess.Popen[bytes]":
        """Join a job whose members all end when its one handle closes, which is when this process does."""
        import ctypes
        import shutil

        kernel = ctypes.WinDLL("kernel32", use_last_error=True)
        kernel.CreateJobObjectW.restype = ctypes.c_void_p
        job, this_process = (
            ctypes.c_void_p(kernel.CreateJobObjectW(None, None)),
            ctypes.c_void_p(-1),
        )
        limits = (
            ctypes.c_uint32 * (36 if sys.maxsize > 2**32 else 28)
        )()  # JOBOBJECT_EXTENDED_LIMIT_INFORMATION
        limits[4] = 0x2000  # LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
        is_limited = kernel.SetInformationJobObject(job, 9, limits, ctypes.sizeof(limits))
        if not (is_limited and kernel.AssignProcessToJobObject(job, this_process)):
            raise ctypes.WinError(ctypes.get_last_error())
        os.chdir(cwd)
        program = (
            shutil.which(argv[0], path=env.get("PATH")) or argv[0]
        )  # Windows alone would not find npm.cmd
        return subprocess.Popen(
            [program, *argv[1:]], env=env, stdin=subprocess.DEVNULL, stdout=2, stderr=2
        )

    def _attend(check: "subprocess.Popen[bytes]") -> None:
        threading.Thread(target=lambda: _report(check.wait()), daemon=True).start()
        sys.stdin.buffer.read(1)

    def end_tree(supervisor: int) -> None:
        """The job does it."""

else:
    _adopts = False
    _seen: "set[Process]" = (
        set()
    )  # where orphans cannot be adopted, they are known from before they became orphans

    def _launch(argv: list[str], cwd: str, env: dict[str, str]) -> "subprocess.Popen[bytes]":
        global _adopts
        _adopts = _adopt_orphans()
        signal.signal(
            signal.SIGCHLD, signal.SIG_DFL
        )  # if it was ignored, the exit code would be thrown away
        # In a group of its own, so that a script that signals its group spares the supervisor.
        return subprocess.Popen(
            argv, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=2, stderr=2, process_group=0
        )

    def _adopt_orphans() -> bool:
        with suppress(ImportError):
            import ctypes

            return sys.platform == "linux" and not ctypes.CDLL(None).prctl(
                36, 1, 0, 0, 0
            )  # PR_SET_CHILD_SUBREAPER
        return False

    def _attend(check: "subprocess.Popen[bytes]") -> None:
        reaper = threading.Thread(target=_reap, args=[check], daemon=True)
        is_gentle = False
        try:
            reaper.start()
            if not _adopts:
                threading.Thread(target=_remember, daemon=True).start()
            is_gentle = bool(sys.stdin.buffer.read(1))
        finally:
            _ending.set()
            if (
                reaper.is_alive() or not _adopts
            ):  # one who adopts all orphans and has no child has no descendant
                end_tree(os.getpid(), GRACE_SECONDS if is_gentle else 0, _seen)
                reaper.join(1)

    def _reap(check: "subprocess.Popen[bytes]") -> None:
        """Wait for the check and every orphan, until there are none."""
        with suppress(ChildProcessError):
            while True:
                pid, status = os.wait()
                if pid == check.pid and check.returncode is None:
                    check.returncode = os.waitstatus_to_exitcode(status)
                    _report(check.returncode)

    def _remember() -> None:
        global _seen
        while not _ending.is_set():
            _seen = members(os.getpid(), _seen)
            _ending.wait(0.25)

    def members(supervisor: int, known: "set[Process]") -> "set[Process]":
        """The processes of a supervisor's session, the known ones that still run, and the descendants of both.

        No process can join a session from outside, so the check started every one of them.
        """
        import psutil

        found = {process for process in known if process.is_running()}
        children: dict[int, list[Process]] = {}
        for pid in psutil.pids():
            if (
                pid <= 1
            ):  # macOS lists 0, which `getsid` takes to mean the caller; and 1 is everyone's ancestor
                continue
            with suppress(psutil.Error, OSError):
                process = psutil.Process(
                    pid
                )  # made first: it refuses to signal a later owner of its id
                children.setdefault(process.ppid(), []).append(process)
                if os.getsid(pid) == supervisor:
                    found.add(process)
        parents = list(found)
        for parent in parents:
            if (
                parent.pid in children and parent.is_running()
            ):  # else the children may be a later owner's
                parents += children.pop(parent.pid)
        return {process for process in parents if process.pid != supervisor}

    def end_tree(supervisor: int, grace: float = 0, known: "set[Process] | None" = None) -> None:
        """End all that a supervisor started. It must be this process or an unreaped child, so its id is its own."""
        import psutil

        try:
            if os.getpid() not in (supervisor, psutil.Process(supervisor).ppid()):
                return
        except psutil.Error:
            return
        tree = members(supervisor, known or set())
        if grace:
            _signal(tree, signal.SIGTERM)
        kill_at = time.monotonic() + grace
        quiet = 0  # a process can fork just before it dies, so only two empty looks in a row are believed
        while quiet < 2 and time.monotonic() < kill_at + PATIENCE_SECONDS:
            if _signal(
                tree, signal.SIGKILL if time.monotonic() >= kill_at else 0
            ):  # 0 only asks who is left
                quiet = 0
                time.sleep(0.01)
            else:
                quiet += 1
            tree = members(supervisor, tree)

    def _signal(tree: "set[Process]", number: int) -> bool:
        """Whether any of them was alive, and ours to signal."""
        import psutil

        is_alive = False
        for process in tree:
            with suppress(psutil.Error):
                was_alive = process.status() != psutil.STATUS_ZOMBIE
                process.send_signal(number)  # to a zombie too: its other threads may be running
                is_alive |= was_alive
        return is_alive


def _report(exit_code: int | None) -> None:
    """A check that exits because it is being ended has given no verdict, whatever its code."""
    if not _ending.is_set():
        with suppress(OSError):  # failure-lens has died
            os.write(1, f"{json.dumps(exit_code)}\n".encode())


def _supervise(argv: list[str], cwd: str, env: dict[str, str]) -> None:
    try:
        check = _launch(argv, cwd, env)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        place = f" in {cwd}" if getattr(error, "filename", None) == cwd else ""
        os.write(2, f"error: could not start {argv[0]}{place}: {cause}\n".encode(errors="replace"))
        _report(None)
        return
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # the output now ends when the tree lets go of it
    _attend(check)


def main() -> None:
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    _supervise(**json.loads(sys.stdin.buffer.readline()))
    _ending.set()
    os.write(1, DONE)


if __name__ == "__main__":
    main()
