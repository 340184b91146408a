"""The `umbrella` command line. A command imports what it needs when it runs, so all start quickly."""

from pathlib import Path
from typing import Annotated, Literal, NoReturn

import typer

from receipt_core import cli
from receipt_core.cli import FormatOption
from umbrella.commands import attest, components, demo, serve, verdict
from umbrella.commands.components import HandedOn
from umbrella.project.root import Project

app = cli.make_app(
    "Make a coding agent's claims checkable: "
    "one server and one verdict over checks, reading and evidence."
)
app.command("run", cls=HandedOn)(components.run)
app.command("status", cls=HandedOn)(components.status)
app.command("verify")(verdict.verify)
app.command("report")(verdict.report)
app.command("attest")(attest.attest)
app.command("demo")(demo.demo)
app.command("serve")(serve.serve)
app.command("lens", cls=HandedOn)(components.lens)
app.command("scope", cls=HandedOn)(components.scope)
app.command("ledger", cls=HandedOn)(components.ledger)

ClientOption = Annotated[
    Literal["claude-code", "codex", "cursor", "gemini", "vscode"],
    typer.Option(help="The coding agent."),
]


@app.callback()
def _find_project(
    context: typer.Context,
    project: Annotated[Path, typer.Option(metavar="DIR", help="A folder of the project.")] = Path(),
    version: cli.VersionOption = False,
) -> None:
    context.obj = Project(project)


@app.command()
def init(
    context: typer.Context,
    client: ClientOption,
    allow_execution: cli.AllowExecutionOption = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would change.")] = False,
    remove: Annotated[
        bool, typer.Option("--remove", help="Take the server and the hooks out again.")
    ] = False,
    form: FormatOption = None,
) -> None:
    """Add the server and the hooks to a client's project files, and write a policy if there is none."""
    from umbrella.commands import setup

    plan = setup.plan(context.obj, client, allow_execution=allow_execution, remove=remove)
    if not dry_run:
        plan.apply()
    cli.report(
        cli.choose(form),
        plan.to_dict() | {"dry_run": dry_run},
        lambda: plan.describe(dry_run, remove),
    )


@app.command()
def hook(
    event: Annotated[Literal["start", "stop", "read"], typer.Argument()], client: ClientOption
) -> None:
    """Answer a client's hook: its JSON on stdin, the answer on stdout. It always exits 0."""
    from umbrella import hooks

    hooks.main([event, "--client", client])


def main() -> NoReturn:
    """Run the command line."""
    cli.run(app, "umbrella")
