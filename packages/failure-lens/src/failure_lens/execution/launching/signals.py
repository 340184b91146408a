"""Turning the signals that ask a program to end into a `Stop`."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from failure_lens.execution.launching.base import Stop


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
    numbers = []
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        if not hasattr(signal, name):
            continue
        number = getattr(signal, name)
        is_under_nohup = name == "SIGHUP" and signal.getsignal(number) == signal.SIG_IGN
        if not is_under_nohup:
            numbers.append(number)
    return numbers
