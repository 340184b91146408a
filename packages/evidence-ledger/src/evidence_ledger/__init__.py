"""Facts, hypotheses and dead ends, with citations that go stale."""

from typing import TYPE_CHECKING

from receipt_core.lazy import lazy_exports

if TYPE_CHECKING:
    from evidence_ledger.models import (
        Cited,
        Conclusion,
        Entry,
        Imported,
        Origin,
        Pruned,
        Revision,
        Status,
        Summary,
    )
    from evidence_ledger.rules.conclusions import NotEarned
    from evidence_ledger.rules.retention import parse_duration
    from evidence_ledger.service import Ledger
    from evidence_ledger.views.handoff import Handoff
    from receipt_core import ReceiptError

__all__ = [
    "Cited",
    "Conclusion",
    "Entry",
    "Handoff",
    "Imported",
    "Ledger",
    "NotEarned",
    "Origin",
    "Pruned",
    "ReceiptError",
    "Revision",
    "Status",
    "Summary",
    "parse_duration",
]

__getattr__ = lazy_exports(
    __name__,
    {
        "evidence_ledger.models": (
            "Cited",
            "Conclusion",
            "Entry",
            "Imported",
            "Origin",
            "Pruned",
            "Revision",
            "Status",
            "Summary",
        ),
        "evidence_ledger.rules.conclusions": ("NotEarned",),
        "evidence_ledger.rules.retention": ("parse_duration",),
        "evidence_ledger.service": ("Ledger",),
        "evidence_ledger.views.handoff": ("Handoff",),
        "receipt_core": ("ReceiptError",),
    },
)
