"""An MCP server on stdio whose results are one bounded text block of JSON.

The SDK is slow to load, so import these names only to serve. `clients` alone loads quickly.
"""

from typing import TYPE_CHECKING

from receipt_core.lazy import lazy_exports

__all__ = [
    "CALL_SECONDS",
    "App",
    "Call",
    "Delivery",
    "Offset",
    "Project",
    "Reply",
    "cancelled",
    "current_call",
]

# How long a tool may wait on its work, and still answer within the promised 45 seconds.
CALL_SECONDS = 35.0

if TYPE_CHECKING:
    from receipt_core.mcp.app import App
    from receipt_core.mcp.call import Call, cancelled, current_call
    from receipt_core.mcp.delivery import Delivery
    from receipt_core.mcp.tool import Offset, Project, Reply
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "receipt_core.mcp.app": ["App"],
            "receipt_core.mcp.call": ["Call", "cancelled", "current_call"],
            "receipt_core.mcp.delivery": ["Delivery"],
            "receipt_core.mcp.tool": ["Offset", "Project", "Reply"],
        },
    )
