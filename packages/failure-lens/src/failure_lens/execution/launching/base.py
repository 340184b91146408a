"""What every way of starting a command has in common."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple, Protocol

from failure_lens.models import Status

Output = Callable[[bytes], None]  # takes the command's stdout and stderr, as they come
Stop = Callable[[], bool]  # is polled, and ends the command when it turns true


def never() -> bool:
    """Serve as a `Stop` for a command that is left to run."""
    return False


class Launch(NamedTuple):
    """A command that is ready to start."""

    argv: tuple[str, ...]
    cwd: Path
    env: Mapping[str, str]


class Ending(NamedTuple):
    """How a command ended."""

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
