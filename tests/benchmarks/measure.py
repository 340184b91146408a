"""Timing and memory of real commands."""

import subprocess
import sys
import time
from statistics import median
from typing import NamedTuple

from tests.support import program


class Figure(NamedTuple):
    name: str
    value: float
    limit: float | None  # the target is `value <= limit`; None for a figure that is only reported
    unit: str = "x"  # a ratio to a baseline from the same run, or "MB", "KB" or "B"
    detail: str = ""  # such as the two times behind a ratio

    @property
    def is_missed(self):
        return self.limit is not None and self.value > self.limit


def command(name, *arguments, cwd=None, stdin=b"", codes=(0,)):
    """Return an action that runs a command, with its output read and dropped."""

    def action():
        done = subprocess.run(
            [program(name), *map(str, arguments)], cwd=cwd, input=stdin, capture_output=True
        )
        assert done.returncode in codes, done.stderr.decode(errors="replace")

    return action


def seconds(*actions, repeats=7, warm=True):
    """Return each action's median wall time. They take turns, so that load hits all alike."""
    if warm:
        for action in actions:
            action()
    times = [[] for _ in actions]
    for _ in range(repeats):
        for action, taken in zip(actions, times, strict=True):
            started = time.perf_counter()
            action()
            taken.append(time.perf_counter() - started)
    return [median(taken) for taken in times]


def ratio(name, taken, baseline, limit):
    return Figure(
        name, taken / baseline, limit, "x", f"{taken * 1000:,.1f} ms / {baseline * 1000:,.1f} ms"
    )


# A child inherits its parent's peak, so a small process starts the command and reads the figure.
_PEAK = """
import resource, subprocess, sys
code = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE).returncode
print(code, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def peak_megabytes(name, *arguments, cwd=None, codes=(0,)):
    """Return the peak resident memory of a command or its largest child."""
    argv = [sys.executable, "-c", _PEAK, program(name), *map(str, arguments)]
    code, peak = map(int, subprocess.check_output(argv, cwd=cwd).split())
    assert code in codes, f"{name} exited {code}"
    return peak / (1e6 if sys.platform == "darwin" else 1e3)
