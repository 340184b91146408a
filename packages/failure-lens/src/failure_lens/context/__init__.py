"""Finding the code that a task or a failed run is about, within a number of bytes."""

from failure_lens.context.models import Context
from failure_lens.context.service import (
    DEFAULT_BUDGET,
    MAX_BUDGET,
    MAX_TASK,
    MCP_BUDGET,
    MIN_BUDGET,
    build,
)

__all__ = [
    "DEFAULT_BUDGET",
    "MAX_BUDGET",
    "MAX_TASK",
    "MCP_BUDGET",
    "MIN_BUDGET",
    "Context",
    "build",
]
