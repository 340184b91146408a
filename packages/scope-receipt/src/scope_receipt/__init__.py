"""A receipt for the document text that was really read."""

from typing import TYPE_CHECKING

from receipt_core.lazy import lazy_exports

__all__ = [
    "Batch",
    "Changed",
    "Dropped",
    "FileReport",
    "Inventory",
    "InventoryFile",
    "Match",
    "Matches",
    "NotScanned",
    "Offer",
    "Part",
    "Passage",
    "Quote",
    "Quotes",
    "ReceiptError",
    "Report",
    "Scope",
    "ScopeReceipt",
    "Skipped",
    "View",
    "Waiver",
]

if TYPE_CHECKING:
    from receipt_core.errors import ReceiptError
    from scope_receipt.errors import Changed, NotScanned
    from scope_receipt.models.inventory import Inventory, InventoryFile, Scope, Skipped
    from scope_receipt.models.lookup import Match, Matches, Quote, Quotes
    from scope_receipt.models.reading import Batch, Part, Passage, View
    from scope_receipt.models.report import Dropped, FileReport, Report, Waiver
    from scope_receipt.reading.offer import Offer
    from scope_receipt.service import ScopeReceipt
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "receipt_core.errors": ["ReceiptError"],
            "scope_receipt.errors": ["Changed", "NotScanned"],
            "scope_receipt.models.inventory": ["Inventory", "InventoryFile", "Scope", "Skipped"],
            "scope_receipt.models.lookup": ["Match", "Matches", "Quote", "Quotes"],
            "scope_receipt.models.reading": ["Batch", "Part", "Passage", "View"],
            "scope_receipt.models.report": ["Dropped", "FileReport", "Report", "Waiver"],
            "scope_receipt.reading.offer": ["Offer"],
            "scope_receipt.service": ["ScopeReceipt"],
        },
    )
