"""`umbrella init`: connecting a project to its coding agents, and undoing that."""

from typing import Annotated

import typer

from receipt_core import cli
from receipt_core.cli import FormatOption
from umbrella.commands.hook import ClientName


def init(
    context: typer.Context,
    client: Annotated[
        ClientName | None,
        typer.Option(help="The coding agent. Default: those that the project already uses."),
    ] = None,
    allow_execution: Annotated[
        bool,
        typer.Option(
            "--allow-execution",
            help="Let the agent and the stop hook run the policy's checks without asking.",
        ),
    ] = False,
    local: Annotated[
        bool, typer.Option("--local", help="Keep to files that are not shared.")
    ] = False,
    no_hooks: Annotated[bool, typer.Option("--no-hooks", help="Add only the server.")] = False,
    plugin: Annotated[
        bool, typer.Option("--plugin", help="Write no client's files: a plugin connects it.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would change.")] = False,
    remove: Annotated[
        bool, typer.Option("--remove", help="Take the server and the hooks out again.")
    ] = False,
    form: FormatOption = None,
) -> None:
    """Add the server and the hooks to a client's project files, and a policy if there is none."""
    from umbrella.commands.setup.planning import Request, make_plan

    request = Request(client, allow_execution, local, not no_hooks, plugin, remove)
    plan = make_plan(context.obj, request)
    if not dry_run:
        plan.apply()
    data = plan.to_dict() | {"dry_run": dry_run}
    cli.report(cli.choose(form), data, lambda: plan.describe(dry_run=dry_run, removing=remove))
