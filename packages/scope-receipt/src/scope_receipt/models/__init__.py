"""The results of the service. Each `to_dict` gives what the command and the MCP tools print."""

from scope_receipt.models.inventory import Inventory, InventoryFile, Scope, Skipped
from scope_receipt.models.lookup import Match, Matches, Quote, Quotes
from scope_receipt.models.reading import SCOPE, Batch, Channel, Kind, Part, Passage, View
from scope_receipt.models.report import Dropped, FileReport, Report, Waiver

__all__ = [
    "SCOPE",
    "Batch",
    "Channel",
    "Dropped",
    "FileReport",
    "Inventory",
    "InventoryFile",
    "Kind",
    "Match",
    "Matches",
    "Part",
    "Passage",
    "Quote",
    "Quotes",
    "Report",
    "Scope",
    "Skipped",
    "View",
    "Waiver",
]
