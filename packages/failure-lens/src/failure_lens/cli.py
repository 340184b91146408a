"""The `failure-lens` command."""

import sys
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from failure_lens.context import DEFAULT_BUDGET
from failure_lens.diagnostics.report import fit, render
from failure_lens.models import Run
from failure_lens.service import FailureLens
from failure_lens.views import run as run_view
from failure_lens.views import state as state_view
from receipt_core import cli, console
from receipt_core.budget import MAX_RESULT_BYTES, Json
from receipt_core.cli import FormatOption
from receipt_core.commands import command
from receipt_core.errors import ReceiptError

app = cli.make_app("Compact failure reports, tied to the code they checked.")

AllOption = Annotated[
    bool, typer.Option("--all", help="Show every cause in full, past the 6,000-byte limit.")
]


@app.callback()
def _options(
    context: typer.Context,
    project: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A folder of the project.")
    ] = None,
    version: cli.VersionOption = False,
) -> None:
    context.obj = project or context.obj or Path()


@app.command()
def init(context: typer.Context, form: FormatOption = None) -> None:
    """Write a policy for this project, for you to review. Nothing is run."""
    path = FailureLens(context.obj).init()
    advice = f"Wrote {path}. Review it, then: {command('failure-lens', 'run', '--execute')}"
    cli.report(cli.choose(form), {"policy": str(path)}, lambda: advice)


@app.command()
def inspect(context: typer.Context, form: FormatOption = None) -> None:
    """Show the checks, and the files that changed since the latest run."""
    seen = FailureLens(context.obj).inspect()
    _report(form, state_view.inspection_json(seen, False), state_view.inspection_text(seen))


@app.command()
def run(
    context: typer.Context,
    checks: Annotated[
        list[str] | None, typer.Argument(metavar="[CHECK]...", help="Default: all.")
    ] = None,
    execute: Annotated[
        bool, typer.Option("--execute", help="Agree to run the policy's commands, unsandboxed.")
    ] = False,
    stale: Annotated[
        bool, typer.Option("--stale", help="Skip checks that passed and are fresh.")
    ] = False,
    everything: AllOption = False,
    form: FormatOption = None,
) -> None:
    """Run checks and report their failures. Exit 1 unless all pass."""
    from failure_lens.execution.runner import stop_on_signals

    if not execute:
        raise ReceiptError(
            "Checks run unsandboxed, with your rights. Review the policy, then add --execute."
        )
    with stop_on_signals() as stop:
        done = FailureLens(context.obj).run(checks or (), stale=stale, stop=stop, on_check=announce)
    _report_run(form, done, everything)
    raise typer.Exit(0 if done.passed else 1)


def announce(run_id: str, check: str) -> None:
    if sys.stderr.isatty():
        print(f"Running {check}…", file=sys.stderr, flush=True)


@app.command()
def status(
    context: typer.Context,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit 1 unless all are passed and fresh.")
    ] = False,
    form: FormatOption = None,
) -> None:
    """Show each check's latest result, and whether it is about the code as it is now."""
    lens = FailureLens(context.obj)
    statuses = lens.status()
    data = {"checks": [each.to_dict() for each in statuses], "project": str(lens.root)}
    _report(form, data, state_view.status_text(statuses))
    raise typer.Exit(int(strict and not all(each.ok for each in statuses)))


@app.command()
def summary(
    context: typer.Context,
    run_id: Annotated[str | None, typer.Option(help="Default: the latest run.")] = None,
    compare_to: Annotated[
        str | None, typer.Option(metavar="RUN_ID", help="Say which causes are new.")
    ] = None,
    check: Annotated[str | None, typer.Option(help="Show this check alone.")] = None,
    everything: AllOption = False,
    form: FormatOption = None,
) -> None:
    """Show a stored run."""
    if stored := FailureLens(context.obj).summary(run_id, compare_to):
        _report_run(form, run_view.only(stored, check), everything)
    else:
        _report(form, {"found": False}, "There is no such run.")


@app.command()
def evidence(
    context: typer.Context,
    run_id: Annotated[str, typer.Argument(help="A run's id, or `latest`.")],
    check: str,
    start_line: Annotated[int, typer.Option(help="As in a diagnostic's `line`.")] = 1,
    max_lines: Annotated[int, typer.Option(help="From 1 to 100.")] = 40,
    form: FormatOption = None,
) -> None:
    """Show lines of a check's stored log."""
    lines = FailureLens(context.obj).evidence(run_id, check, start_line, max_lines)
    more = f"\n[more with --start-line {lines.next_line}]" if lines.next_line else ""
    _report(form, state_view.evidence_json(lines), lines.text + more)


@app.command()
def parse(
    context: typer.Context,
    log: Annotated[str, typer.Argument(help="A file, or - for standard input.")],
    exit_code: Annotated[
        int, typer.Option(help="How the logged command ended. It alone decides pass or fail.")
    ],
    root: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The project's path, as the log has it.")
    ] = None,
    everything: AllOption = False,
    form: FormatOption = None,
) -> None:
    """Report the failures in any log. It needs no policy."""

    with nullcontext(sys.stdin.buffer) if log == "-" else open(log, "rb") as stream:
        analysis = FailureLens(context.obj).parse(stream, exit_code, root)
    form = cli.choose(form, piped="json")
    part = fit(
        analysis,
        None if everything else run_view.MAX_BYTES - 100,
        ascii_only=True,
        as_text=form == "text",
    )
    more = "Add --all for the rest." if run_view.is_cut(part) else ""
    text = "\n".join(filter(None, [render(part), more])) or "No failures."
    _report(form, part | ({"more": more} if more else {}), text)


@app.command("context")
def build_context(
    context: typer.Context,
    task: Annotated[
        str | None, typer.Argument(help="What is to be done, or a pasted issue.")
    ] = None,
    budget_bytes: Annotated[
        int, typer.Option(help="For the whole answer as JSON: 2000 to 60000.")
    ] = DEFAULT_BUDGET,
    run_id: Annotated[
        str | None, typer.Option("--run", help="Start from this run's failures; or `latest`.")
    ] = None,
    form: FormatOption = None,
) -> None:
    """Find the code that a task or a failed run is about. It needs no policy."""
    with console.progress_bar("Indexing") as progress:
        found = FailureLens(context.obj).context(
            task, budget_bytes=budget_bytes, run_id=run_id, progress=progress
        )
    _report(form, found.to_dict(), found.render())


@app.command()
def serve(
    context: typer.Context,
    allow_execution: cli.AllowExecutionOption = False,
    max_bytes: cli.MaxBytesOption = MAX_RESULT_BYTES,
) -> None:
    """Serve the tools over MCP on stdio."""
    from failure_lens import server
    from receipt_core.mcp import App

    tools = App("Code Evidence", server.INSTRUCTIONS, max_bytes)
    server.register(tools, FailureLens(context.obj), allow_execution=allow_execution)
    tools.serve()


def _report(form: cli.Format | None, data: Json, text: str) -> None:
    cli.report(cli.choose(form, piped="json"), data, lambda: text, ascii_only=True)


def _report_run(form: cli.Format | None, shown: Run, everything: bool) -> None:
    limit = None if everything else run_view.MAX_BYTES
    if cli.choose(form, piped="json") == "json":
        _report("json", run_view.as_json(shown, limit, ascii_only=True), "")
    else:
        _report("text", {}, run_view.as_text(shown, limit))


def main(
    argv: Sequence[str] | None = None, name: str = "failure-lens", project: Path | None = None
) -> NoReturn:
    cli.run(app, name, argv, project)
