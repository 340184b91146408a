"""The values that failure-lens returns. A hook needs only a status, so each loads on first use."""

from typing import TYPE_CHECKING

from receipt_core.lazy import lazy_exports

__all__ = [
    "SCHEMA_VERSION",
    "ChangedFiles",
    "CheckStatus",
    "Comparison",
    "Evidence",
    "Inspection",
    "Origin",
    "Result",
    "Run",
    "State",
    "Status",
]

if TYPE_CHECKING:
    from failure_lens.models.results import (
        SCHEMA_VERSION,
        ChangedFiles,
        Comparison,
        Evidence,
        Inspection,
        Result,
        Run,
    )
    from failure_lens.models.status import CheckStatus, Origin, State, Status
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "failure_lens.models.results": [
                "SCHEMA_VERSION",
                "ChangedFiles",
                "Comparison",
                "Evidence",
                "Inspection",
                "Result",
                "Run",
            ],
            "failure_lens.models.status": ["CheckStatus", "Origin", "State", "Status"],
        },
    )
