"""The `scope-receipt` command."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NoReturn

import typer

from receipt_core import cli, console
from receipt_core.budget import MAX_RESULT_BYTES, to_json
from receipt_core.cli import FormatOption
from receipt_core.errors import ReceiptError
from receipt_core.text import printable
from scope_receipt import render
from scope_receipt.service import MAX_READ_BYTES, ScopeReceipt
from scope_receipt.storage.store import DEFAULT_STATE

if TYPE_CHECKING:
    from scope_receipt.reading.offer import Offer

app = cli.make_app("A receipt for the document text that was really read.")

PathArgument = Annotated[str, typer.Argument(help="As in the inventory: relative, with /.")]
ResultBytesOption = Annotated[
    int, typer.Option(max=10_000_000, help="The largest result, as JSON.")
]


@app.callback()
def _options(
    context: typer.Context,
    state: Annotated[
        Path | None, typer.Option(metavar="DIR", help=f"Default: {DEFAULT_STATE}.")
    ] = None,
    version: cli.VersionOption = False,
) -> None:
    context.obj = ScopeReceipt(state or context.obj or DEFAULT_STATE)


@app.command()
def scan(
    context: typer.Context,
    source: Annotated[Path, typer.Argument(help="A folder, one file or a ZIP.")],
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="As in .gitignore; repeatable.")
    ] = None,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Start a new review from nothing.")
    ] = False,
    no_ocr: Annotated[bool, typer.Option("--no-ocr", help="Leave pixels to scope_view.")] = False,
    no_cache: Annotated[
        bool, typer.Option("--no-cache", help="Keep no extracted text on disk.")
    ] = False,
    form: FormatOption = None,
) -> None:
    """List what there is to read. Unchanged files keep their coverage."""
    with console.progress_bar("Scanning") as progress:
        options = {"fresh": fresh, "ocr": not no_ocr, "cache": not no_cache}
        found = context.obj.scan(source, exclude=exclude or (), progress=progress, **options)
    console.write(to_json(found.to_dict()) if form == "json" else render.inventory_text(found))


@app.command()
def read(
    context: typer.Context,
    path: PathArgument,
    start: Annotated[int, typer.Option(min=1, help="The first line, or page.")] = 1,
    end: Annotated[int | None, typer.Option(min=1, help="Default: 80 lines, or one page.")] = None,
    offset: Annotated[int | None, typer.Option(min=1, help="Go on where a read was cut.")] = None,
    max_bytes: ResultBytesOption = MAX_READ_BYTES,
    form: FormatOption = None,
) -> None:
    """Print part of a file, and record it once it has been written."""
    offer = context.obj.offer_read(path, start, end, offset=offset, max_bytes=max_bytes)
    _emit(offer, form, offer.result.text)
    if offer.result.note and form != "json":
        print(offer.result.note.replace("with offset", "with --offset"), file=sys.stderr)


@app.command("next")
def next_text(
    context: typer.Context,
    under: Annotated[
        str | None, typer.Option(metavar="PATH", help="Only this folder, archive or file.")
    ] = None,
    max_bytes: ResultBytesOption = MAX_RESULT_BYTES,
    form: FormatOption = None,
) -> None:
    """Print as much unread text as fits, across files. Repeat until it says done."""
    offer = context.obj.offer_next(under, max_bytes=max_bytes)
    _emit(offer, form, render.batch_text(offer.result) + "\n")


@app.command()
def report(
    context: typer.Context,
    form: Annotated[
        Literal["md", "text", "json"], typer.Option("--format", help="`text` is `md`.")
    ] = "md",
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit 1 unless the status is COMPLETE.")
    ] = False,
) -> None:
    """Say whether all was read, and what is missing."""
    found = context.obj.report()
    console.write(to_json(found.to_dict()) if form == "json" else render.report_markdown(found))
    raise typer.Exit(int(strict and found.status != "COMPLETE"))


@app.command()
def waive(
    context: typer.Context,
    path: PathArgument,
    reason: Annotated[str, typer.Option(help="Why it need not be read. The report shows this.")],
    form: FormatOption = None,
) -> None:
    """Excuse a file as it is now, so that it does not block COMPLETE."""
    context.obj.waive(path, reason)
    cli.report(
        cli.choose(form),
        {"path": path, "reason": reason},
        lambda: f"Waived {path}, until it changes.",
    )


@app.command()
def serve(context: typer.Context, max_bytes: cli.MaxBytesOption = MAX_RESULT_BYTES) -> None:
    """Serve the tools over MCP on stdio, after a scan."""
    context.obj.scope()
    from receipt_core.mcp import App
    from scope_receipt import server

    tools = App("scopereceipt", server.INSTRUCTIONS, max_bytes)
    server.register(tools, context.obj)
    tools.serve()


def _emit(offer: "Offer[Any]", form: cli.Format | None, text: str) -> None:
    """A pipe gets the text as it is. Only a terminal has its control characters spelt out."""
    try:
        if form == "json":
            console.write(to_json(offer.result.to_dict()))
        else:
            console.write(printable(text) if sys.stdout and sys.stdout.isatty() else text, end="")
        if console.is_discarded():
            raise ReceiptError("The output went to the null device, so nothing counts as read.")
    except BaseException:
        offer.undo()
        raise
    offer.commit("cli")


def main(
    argv: Sequence[str] | None = None, name: str = "scope-receipt", state: Path | None = None
) -> NoReturn:
    cli.run(app, name, argv, state)


def serve_main() -> NoReturn:
    """`scopereceipt-mcp`, the old name of `serve`."""
    alias = cli.make_app("Serve scope-receipt over MCP.")

    @alias.command()
    def serve_state(
        context: typer.Context,
        state: Annotated[Path, typer.Option(metavar="DIR")] = Path(DEFAULT_STATE),
        max_bytes: cli.MaxBytesOption = MAX_RESULT_BYTES,
    ) -> None:
        context.obj = ScopeReceipt(state)
        serve(context, max_bytes)

    cli.run(alias, "scopereceipt-mcp")
