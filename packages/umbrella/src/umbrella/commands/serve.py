"""`umbrella serve`."""

from typing import Annotated

import typer

from receipt_core.budget import MAX_RESULT_BYTES
from receipt_core.cli import AllowExecutionOption, MaxBytesOption
from receipt_core.errors import ReceiptError

COMPONENTS = ("lens", "scope", "ledger")
_ALL = ",".join(COMPONENTS)


def serve(
    context: typer.Context,
    allow_execution: AllowExecutionOption = False,
    only: Annotated[str, typer.Option(help="The components whose tools are offered.")] = _ALL,
    max_bytes: MaxBytesOption = MAX_RESULT_BYTES,
    plugin: Annotated[
        str | None,
        typer.Option(
            metavar="CLIENT",
            help="For this client's plugin: offer only what the project uses and you have allowed.",
        ),
    ] = None,
) -> None:
    """Serve all tools over MCP on stdio."""
    from receipt_core.mcp import App
    from umbrella import server
    from umbrella.clients.plugins import plugin_role
    from umbrella.project.servers import announce_server

    wanted = {name.strip() for name in only.split(",")}
    unknown = wanted.difference(COMPONENTS)
    if unknown:
        raise ReceiptError(
            f"--only: there is no component {min(unknown)!r}. There are: {', '.join(COMPONENTS)}."
        )
    if plugin:
        role = plugin_role(context.obj, plugin)
        if not role.active:
            App(server.NAME, "", max_bytes).serve()
            return
        allow_execution = role.allow_execution

    app = server.build(context.obj, wanted, allow_execution, max_bytes)
    if allow_execution and "lens" in wanted:
        with announce_server(context.obj):
            app.serve()
    else:
        app.serve()
