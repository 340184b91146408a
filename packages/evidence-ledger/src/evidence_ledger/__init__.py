"""Facts, hypotheses and dead ends, with citations that go stale."""

from evidence_ledger.handoff import Handoff
from evidence_ledger.models import (
    Cited,
    Conclusion,
    Entry,
    Imported,
    Pruned,
    Revision,
    Status,
    Summary,
)
from evidence_ledger.retention import parse_duration
from evidence_ledger.rules import NotEarned
from evidence_ledger.service import Ledger
from receipt_core import ReceiptError

__all__ = [
    "Cited",
    "Conclusion",
    "Entry",
    "Handoff",
    "Imported",
    "Ledger",
    "NotEarned",
    "Pruned",
    "ReceiptError",
    "Revision",
    "Status",
    "Summary",
    "parse_duration",
]
