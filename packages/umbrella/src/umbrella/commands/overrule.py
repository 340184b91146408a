"""`umbrella accept`, `pause` and `resume`: a person's say over the gate."""

from typing import Annotated

import typer

from receipt_core import cli
from receipt_core.cli import FormatOption
from receipt_core.text import one_line


def accept(
    context: typer.Context,
    what: Annotated[str, typer.Argument(metavar="ID|KIND", help="A finding's id, or a kind.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why. Reviewers will see it.")],
    form: FormatOption = None,
) -> None:
    """Accept the present findings that match. They only warn, until their content changes."""
    from umbrella import service

    findings = service.accept(context.obj, what, reason)
    lines = [one_line(f"Accepted {each.kind} {each.id}: {each.message}") for each in findings]
    data = {"accepted": [finding.to_dict() for finding in findings]}
    cli.report(cli.choose(form), data, lambda: "\n".join(lines))


def pause(context: typer.Context, form: FormatOption = None) -> None:
    """Stop the hooks from blocking in this project. `verify` is not affected."""
    from umbrella.conversations import markers

    markers.pause(context.obj)
    resume_command = context.obj.umbrella_command("resume")
    text = f"Paused: the hooks block nothing and run nothing here until `{resume_command}`."
    cli.report(cli.choose(form), {"paused": True}, lambda: text)


def resume(context: typer.Context, form: FormatOption = None) -> None:
    """Let the hooks block again in this project."""
    from umbrella.conversations import markers

    was_paused = markers.current_pause(context.obj) is not None
    markers.resume(context.obj)
    text = "Resumed: the hooks block again." if was_paused else "The hooks were not paused."
    cli.report(cli.choose(form), {"paused": False}, lambda: text)
