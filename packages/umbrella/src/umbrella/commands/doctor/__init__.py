"""`umbrella doctor`."""

from typing import Annotated

import typer

from receipt_core import cli
from receipt_core.cli import FormatOption


def doctor(
    context: typer.Context,
    run: Annotated[
        bool, typer.Option("--run", help="Also run the checks, and see if one rewrites files.")
    ] = False,
    form: FormatOption = None,
) -> None:
    """Name whatever would make the gate silent or wrong, with its fix. Exit 1 if there is any."""
    from umbrella.commands.doctor.examination import examine

    diagnosis = examine(context.obj, run=run)
    cli.report(cli.choose(form), diagnosis.to_dict(), diagnosis.to_text)
    raise typer.Exit(1 if diagnosis.problems else 0)
