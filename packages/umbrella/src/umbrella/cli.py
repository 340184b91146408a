"""The `umbrella` command line. Each command loads what it needs, as `umbrella lens …` must start quickly too."""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal, NoReturn

import typer
from typer.core import TyperCommand

from failure_lens.integration import Checks
from receipt_core import cli, console
from receipt_core.budget import MAX_RESULT_BYTES, encode, to_json
from receipt_core.cli import FormatOption
from receipt_core.db import state_folder
from receipt_core.errors import ReceiptError
from receipt_core.text import printable
from umbrella.project import compose
from umbrella.project.root import STATE, Project
from umbrella.report import github, text
from umbrella.service import assess

COMPONENTS = ("lens", "scope", "ledger")

app = cli.make_app(
    "Make a coding agent's claims checkable: one server and one verdict over checks, reading and evidence."
)

ClientOption = Annotated[
    Literal["claude-code", "codex", "cursor", "gemini", "vscode"],
    typer.Option(help="The coding agent."),
]
BaseOption = Annotated[
    str | None,
    typer.Option(
        metavar="REF",
        help="Compare with the merge-base. Default: a pull request's target, or HEAD.",
    ),
]
AllowOption = Annotated[
    list[str] | None, typer.Option(metavar="KIND", help="Accept a kind of finding; repeatable.")
]


@app.callback()
def _options(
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
def serve(
    context: typer.Context,
    allow_execution: cli.AllowExecutionOption = False,
    only: Annotated[str, typer.Option(help="The components whose tools are offered.")] = ",".join(
        COMPONENTS
    ),
    max_bytes: cli.MaxBytesOption = MAX_RESULT_BYTES,
) -> None:
    """Serve all tools over MCP on stdio."""
    wanted = {name.strip() for name in only.split(",")}
    if unknown := wanted - set(COMPONENTS):
        raise ReceiptError(
            f"--only: there is no component {min(unknown)!r}. There are: {', '.join(COMPONENTS)}."
        )
    from umbrella import server

    server.build(context.obj, wanted, allow_execution, max_bytes).serve()


@app.command()
def verify(
    context: typer.Context,
    run: Annotated[
        bool,
        typer.Option("--run", help="Run every check afresh, unsandboxed; trust no stored run."),
    ] = False,
    base: BaseOption = None,
    allow: AllowOption = None,
    form: FormatOption = None,
) -> None:
    """Say whether the receipts back "done". Exit 1 if a finding blocks."""
    if run:
        from failure_lens.cli import announce
        from failure_lens.execution.runner import stop_on_signals

        with stop_on_signals() as stop:
            assessment = assess(
                context.obj, run=True, base=base, allow=allow or (), stop=stop, on_check=announce
            )
    else:
        assessment = assess(context.obj, base=base, allow=allow or ())
    verdict, defuse = assessment.verdict, github.defuse if github.is_active() else str
    details = (
        [f"\n{check}:\n{lines}" for check, lines in text.failures(assessment).items()]
        if run
        else []
    )
    if form == "json":
        console.write(to_json(verdict.to_dict()).replace("##[", "##\\u005b"))
    else:
        console.write(defuse(printable("\n".join([text.as_text(verdict), *details]))))
    if github.is_active():
        for line in github.annotations(
            verdict
        ):  # the runner reads both streams, and JSON must stay JSON
            print(line, file=sys.stderr) if form == "json" else console.write(line)
        github.write_summary(text.as_markdown(assessment))
    raise typer.Exit(0 if verdict.passed else 1)


@app.command()
def hook(
    event: Annotated[Literal["start", "stop", "read"], typer.Argument()], client: ClientOption
) -> None:
    """Answer a client's hook: its JSON on stdin, the answer on stdout. It always exits 0."""
    from umbrella import hooks

    hooks.main([event, "--client", client])


@app.command()
def report(
    context: typer.Context,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write one self-contained page.")
    ] = None,
    form: Annotated[
        Literal["md", "text", "json"] | None, typer.Option("--format", help="`md` suits a comment.")
    ] = None,
    base: BaseOption = None,
    allow: AllowOption = None,
) -> None:
    """Show the verdict and its evidence, for the person who reviews the work."""
    assessment = assess(context.obj, base=base, allow=allow or ())
    if html:
        from umbrella.report.page import as_html

        page, policy = encode(as_html(context.obj, assessment)), assessment.work.rules.policy
        if html.parent.name == STATE:
            state_folder(html.parent)
        html.write_bytes(page)
        if policy and Checks(context.obj.root, policy).tree.digest != assessment.tree_digest:
            print(
                f"umbrella: {html} is in the project, so it can make checks stale. Try {STATE}/.",
                file=sys.stderr,
            )
    if form == "json":
        console.write(to_json(assessment.verdict.to_dict()))
    elif form == "md":
        console.write(text.as_markdown(assessment))
    else:
        console.write(
            printable(f"Wrote {html}." if html and not form else text.as_text(assessment.verdict))
        )


@app.command()
def demo(
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Keep the HTML report.")] = None,
) -> None:
    """Tell the story on a small real project in a temporary folder."""
    from umbrella.commands.demo import play

    play(html and html.absolute())


class _HandedOn(TyperCommand):
    """Leaves every argument, `--help` and `--` too, to another command line."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.args = args
        return args


@app.command(cls=_HandedOn)
def lens(context: typer.Context) -> None:
    """The failure-lens command line."""
    from failure_lens.cli import main

    main(context.args, "umbrella lens", context.obj.start)


@app.command(cls=_HandedOn)
def scope(context: typer.Context) -> None:
    """The scope-receipt command line, on the project's state."""
    from scope_receipt.cli import main

    main(context.args, "umbrella scope", context.obj.current_scope_state())


@app.command(cls=_HandedOn)
def ledger(context: typer.Context) -> None:
    """The evidence-ledger command line, with run: and read: citations."""
    from evidence_ledger.cli import main

    project = context.obj
    main(
        context.args,
        resolvers=compose.resolvers(project),
        project=compose.ledger_root(project),
        name="umbrella ledger",
    )


def main() -> NoReturn:
    cli.run(app, "umbrella")
