"""Compact failure reports, tied to the code they checked."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from failure_lens.context.models import Context, Coverage, Fragment
    from failure_lens.diagnostics.models import Analysis, Counts, Diagnostic, Place
    from failure_lens.models import (
        ChangedFiles,
        CheckStatus,
        Comparison,
        Evidence,
        Inspection,
        Result,
        Run,
    )
    from failure_lens.service import FailureLens
    from receipt_core import ReceiptError

__all__ = [
    "Analysis",
    "ChangedFiles",
    "CheckStatus",
    "Comparison",
    "Context",
    "Counts",
    "Coverage",
    "Diagnostic",
    "Evidence",
    "FailureLens",
    "Fragment",
    "Inspection",
    "Place",
    "ReceiptError",
    "Result",
    "Run",
]

_HOMES = {
    "Context": "failure_lens.context.models",
    "Coverage": "failure_lens.context.models",
    "Fragment": "failure_lens.context.models",
    "Analysis": "failure_lens.diagnostics.models",
    "Counts": "failure_lens.diagnostics.models",
    "Diagnostic": "failure_lens.diagnostics.models",
    "Place": "failure_lens.diagnostics.models",
    "FailureLens": "failure_lens.service",
    "ReceiptError": "receipt_core",
}


def __getattr__(name: str) -> object:
    """Import a public name when it is first used, so that a hook loads only what it needs."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES.get(name, "failure_lens.models")), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
