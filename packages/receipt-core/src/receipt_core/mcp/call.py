"""What a tool can learn about the call that it is answering. Ask from the tool's own thread."""

import asyncio
from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any, NamedTuple

import anyio.from_thread

from receipt_core.mcp.clients import Client


class Call(NamedTuple):
    """One request to run a tool."""

    request_id: object
    client: Client
    meta: Mapping[str, Any]  # the request's `_meta`, as the client sent it
    max_bytes: int  # the room for the tool's JSON


running_call: ContextVar[Call] = ContextVar("running_call")


def current_call() -> Call:
    """Return the call that this thread is answering."""
    return running_call.get()


def cancelled() -> bool:
    """Tell whether the client has cancelled the call that this thread is answering."""
    try:
        anyio.from_thread.check_cancelled()
    except asyncio.CancelledError:
        return True
    return False
