"""What is kept of a check's output."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Log:
    """Redacted lines, free of colour codes and line ends. The middle of a long log has gaps."""

    lines: Sequence[str]
    numbers: Sequence[int]  # where each kept line stood in the whole output, from 1
    total_lines: int
    truncated: bool  # lines were dropped
