"""Compact failure reports, tied to the code they checked."""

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
