"""The command line."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from evidence_ledger.cli import reading, upkeep, writing
from evidence_ledger.cli.options import ledger_of
from evidence_ledger.service import Ledger
from evidence_ledger.storage.location import configured_path
from receipt_core import cli
from receipt_core.budget import MAX_RESULT_BYTES
from receipt_core.citations import Resolver
from receipt_core.cli import MaxBytesOption, VersionOption

app = cli.make_app(
    "Keep facts, hypotheses and dead ends, with citations that go stale when the code changes."
)
app.command("fact")(writing.fact)
app.command("hypothesis")(writing.hypothesis)
app.command("hyp", hidden=True)(writing.hypothesis)
app.command("unknown")(writing.unknown)
app.command("reject")(writing.reject)
app.command("confirm")(writing.confirm)
app.command("supersede")(writing.supersede)
app.command("conclude", cls=writing.ConcludeCommand)(writing.conclude)
app.command("show")(reading.show)
app.command("list")(reading.list_entries)
app.command("search")(reading.search)
app.command("sessions")(reading.sessions)
app.command("handoff")(reading.handoff)
app.command("export")(upkeep.export)
app.command("import")(upkeep.import_entries)
app.command("clear")(upkeep.clear)
app.command("prune")(upkeep.prune)


@app.callback()
def _open_ledger(
    context: typer.Context,
    db: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="The database. Default: $EVIDENCE_LEDGER_DB or ~/.evidence-ledger/ledger.db.",
        ),
    ] = None,
    version: VersionOption = False,
) -> None:
    open_ledger: Callable[[Path], Ledger] = context.obj or Ledger
    context.obj = open_ledger(db or configured_path())


@app.command()
def serve(context: typer.Context, max_bytes: MaxBytesOption = MAX_RESULT_BYTES) -> None:
    """Serve the ledger's MCP tools on standard input and output."""
    from evidence_ledger import server  # slow to load
    from receipt_core.mcp import App

    mcp = App("evidence-ledger", server.INSTRUCTIONS, max_bytes)
    server.register(mcp, ledger_of(context))
    mcp.serve()


@app.command("help")
def show_help(
    context: typer.Context,
    command: Annotated[str | None, typer.Argument(help="The command to explain.")] = None,
) -> None:
    """Show the help of a command."""
    words = [command, "--help"] if command else ["--help"]
    app(words, prog_name=context.find_root().info_name)


def main(
    argv: Sequence[str] | None = None,
    *,
    resolvers: Iterable[Resolver] = (),
    project: Path | None = None,
    name: str = "evidence-ledger",
) -> NoReturn:
    """Run the command line. A host program passes its own `resolvers`, `project` and `name`."""
    open_ledger = partial(Ledger, project=project, resolvers=resolvers)
    cli.run(app, name, argv, lambda path: open_ledger(path, cwd=Path.cwd()))
