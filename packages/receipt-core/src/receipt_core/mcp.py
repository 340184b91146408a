"""An MCP server on stdio whose results are one bounded text block of JSON. Import it only to serve: it is slow."""

import asyncio
import base64
import logging
import os
import signal
from collections.abc import Callable
from importlib.metadata import version
from typing import Annotated, Any, NoReturn, cast

import anyio
import anyio.from_thread
import anyio.to_thread
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server
from pydantic import Field

from receipt_core.budget import MAX_RESULT_BYTES, Json, clip, encode, to_json
from receipt_core.errors import ReceiptError, describe
from receipt_core.tool import Reply, Tool
from receipt_core.wire import Delivery, TrackedStdout

__all__ = ["CALL_SECONDS", "App", "Delivery", "Offset", "Project", "Reply", "cancelled"]

Offset = Annotated[int, Field(ge=0)]
Project = Annotated[str | None, Field(description="Your git worktree, if not the server's")]

CALL_SECONDS = (
    35.0  # how long a tool may wait on its work and still answer within the promised 45 s
)


def cancelled() -> bool:
    """Whether the client has cancelled the call. Ask from the tool's own thread."""
    try:
        anyio.from_thread.check_cancelled()
    except asyncio.CancelledError:
        return True
    return False


class App:
    """Tools are plain functions. Each call runs in a worker thread, beside other calls."""

    def __init__(self, name: str, instructions: str, max_bytes: int = MAX_RESULT_BYTES) -> None:
        self.name = name
        self.instructions = instructions
        self.max_bytes = max_bytes
        self.tools: dict[str, Tool] = {}
        self._closers: list[Callable[[], None]] = []

    def add(
        self, function: Callable[..., Json | Reply], *, writes: bool = False, executes: bool = False
    ) -> None:
        """Offer a tool. It `writes` if it adds to a store, and `executes` if it runs the user's commands."""
        hints = {"read_only_hint": not (writes or executes), "open_world_hint": executes}
        tool = Tool(
            function, hints | ({"destructive_hint": executes} if writes or executes else {})
        )
        if tool.name in self.tools:
            raise ValueError(f"two tools are named {tool.name}")
        self.tools[tool.name] = tool

    def on_close(self, closer: Callable[[], None]) -> None:
        """Have background work stopped when the server ends."""
        self._closers.append(closer)

    def listing(self) -> list[types.Tool]:
        return [
            types.Tool(
                name=tool.name,
                description=tool.description,
                input_schema=tool.schema(),
                annotations=types.ToolAnnotations.model_validate(tool.hints),
            )
            for tool in self.tools.values()
        ]

    def serve(self) -> NoReturn:
        """Serve until stdin closes or a signal arrives."""
        wire = TrackedStdout()

        def close(code: int) -> NoReturn:
            try:
                for closer in self._closers:
                    closer()
                wire.abandon()
            finally:
                os._exit(code)  # an ordinary exit would wait for the thread that reads stdin

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda received, _: close(128 + received))
        code = 2
        try:
            anyio.run(self._run, wire)
            code = 0
        except* OSError:
            logging.error("%s: the client closed the connection.", self.name)
        except* Exception:
            logging.exception("%s crashed", self.name)
        close(code)

    async def _run(self, wire: TrackedStdout) -> None:
        async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
            return types.ListToolsResult(tools=self.listing())

        async def call_tool(
            context: Any, params: types.CallToolRequestParams
        ) -> types.CallToolResult:
            return await anyio.to_thread.run_sync(self._call, wire, context.request_id, params)

        async def watch_cancellations(context: Any, call_next: Any) -> Any:
            result = await call_next(context)
            if context.method == "notifications/cancelled":
                request_id = (context.params or {}).get("requestId")
                if isinstance(request_id, int | str):
                    await anyio.to_thread.run_sync(wire.cancel, request_id)
            return result

        server: Server[Any] = Server(
            self.name,
            version=version("receipt-core"),
            instructions=self.instructions,
            on_list_tools=list_tools,
            on_call_tool=call_tool,
        )
        server.middleware.append(cast(Any, watch_cancellations))
        async with stdio_server(stdout=anyio.wrap_file(cast(Any, wire))) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    def _call(
        self, wire: TrackedStdout, request_id: object, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        wire.settle()
        try:
            if params.name not in self.tools:
                raise ReceiptError(
                    f"There is no tool {params.name}. There are: {', '.join(self.tools)}."
                )
            reply = self.tools[params.name].call(params.arguments or {})
            if reply.delivery:
                wire.expect(request_id, reply.delivery)
                if cancelled():
                    wire.cancel(request_id)
            return types.CallToolResult(content=self._content(reply))
        except ReceiptError as error:
            message = str(error)
        except OSError as error:
            message = describe(error)
        except Exception as error:
            logging.exception("%s crashed", params.name)
            message = f"{params.name} crashed with {type(error).__name__}. The server's stderr has the details."
        wire.cancel(request_id)
        text = encode(clip(message, self.max_bytes)).decode()
        return types.CallToolResult(
            content=[types.TextContent(type="text", text=text)], is_error=True
        )

    def _content(self, reply: Reply) -> list[types.ContentBlock]:
        text, cap = to_json(reply.data), reply.max_bytes or self.max_bytes
        if len(text.encode()) > cap:
            raise ReceiptError(
                f"The result is over {cap:,} bytes. Ask for less, or raise the server's --max-bytes."
            )
        content: list[types.ContentBlock] = [types.TextContent(type="text", text=text)]
        if reply.png:
            data = base64.b64encode(reply.png).decode()
            content.append(types.ImageContent(type="image", data=data, mime_type="image/png"))
        return content
