"""A small MCP server for the tests of the server itself."""

from receipt_core import mcp
from receipt_core.budget import Json, json_size

app = mcp.App("sample", "For tests.", max_bytes=30_000)
delivered: set[str] = set()


def fill() -> Json:
    """Return as much as fits."""
    return {"text": "x" * (app.max_bytes - json_size({"text": ""}))}


def deliver(name: str) -> mcp.Reply:
    """Note the name once this reply has left."""
    return mcp.Reply({}, mcp.Delivery(lambda: delivered.add(name), lambda: delivered.discard(name)))


def describe() -> Json:
    """Say who is calling, and what has been delivered."""
    call = mcp.current_call()
    return {"client": call.client.name, "meta": dict(call.meta), "delivered": sorted(delivered)}


app.add(fill, repeated=True)
app.add(deliver)
app.add(describe)
app.serve()
