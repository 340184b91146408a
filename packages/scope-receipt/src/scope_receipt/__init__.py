"""A receipt for the document text that was really read."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from receipt_core import ReceiptError
    from scope_receipt.errors import Changed, NotScanned
    from scope_receipt.models import (
        Batch,
        Dropped,
        FileReport,
        Inventory,
        InventoryFile,
        Part,
        Passage,
        Report,
        Scope,
        Skipped,
        View,
        Waiver,
    )
    from scope_receipt.reading.offer import Offer
    from scope_receipt.service import ScopeReceipt

__all__ = [
    "Batch",
    "Changed",
    "Dropped",
    "FileReport",
    "Inventory",
    "InventoryFile",
    "NotScanned",
    "Offer",
    "Part",
    "Passage",
    "ReceiptError",
    "Report",
    "Scope",
    "ScopeReceipt",
    "Skipped",
    "View",
    "Waiver",
]

# The names that are not in `models`.
_MODULES = {
    "Changed": "scope_receipt.errors",
    "NotScanned": "scope_receipt.errors",
    "Offer": "scope_receipt.reading.offer",
    "ReceiptError": "receipt_core.errors",
    "ScopeReceipt": "scope_receipt.service",
}


def __getattr__(name: str) -> object:
    """Import a public name when it is first used, so that importing a submodule loads no others."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES.get(name, "scope_receipt.models")), name)
