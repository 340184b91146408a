"""`umbrella hook`, as the command line shows it. A real call is answered before typer loads."""

from typing import Annotated, Literal

import typer

ClientName = Literal["claude-code", "codex", "cursor", "gemini", "vscode", "copilot", "opencode"]


def hook(
    event: Annotated[Literal["start", "prompt", "shell", "read", "stop"], typer.Argument()],
    client: Annotated[ClientName, typer.Option(help="The coding agent.")],
    run: Annotated[
        bool, typer.Option("--run", help="At a stop, run the checks that the agent made stale.")
    ] = False,
    plugin: Annotated[
        bool, typer.Option("--plugin", help="Called by a plugin, which yields to project hooks.")
    ] = False,
) -> None:
    """Answer a client's hook: its JSON on stdin, the answer on stdout. It always exits 0."""
    from umbrella import hooks

    flags = [flag for flag, is_set in (("--run", run), ("--plugin", plugin)) if is_set]
    hooks.main([event, "--client", client, *flags])
