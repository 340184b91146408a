"""A receipt for the document text that was really read."""

from receipt_core import ReceiptError
from scope_receipt.errors import Changed, NotScanned
from scope_receipt.models import (
    Batch,
    FileReport,
    Inventory,
    InventoryFile,
    Part,
    Passage,
    Report,
    View,
)
from scope_receipt.service import ScopeReceipt

__all__ = [
    "Batch",
    "Changed",
    "FileReport",
    "Inventory",
    "InventoryFile",
    "NotScanned",
    "Part",
    "Passage",
    "ReceiptError",
    "Report",
    "ScopeReceipt",
    "View",
]
