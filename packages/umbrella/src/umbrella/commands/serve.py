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
) -> None:
    """Serve all tools over MCP on stdio."""
    from umbrella import server

    wanted = {name.strip() for name in only.split(",")}
    unknown = wanted.difference(COMPONENTS)
    if unknown:
        raise ReceiptError(
            f"--only: there is no component {min(unknown)!r}. There are: {', '.join(COMPONENTS)}."
        )
    server.build(context.obj, wanted, allow_execution, max_bytes).serve()
