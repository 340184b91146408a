"""The `umbrella` command. Hooks run on every turn, so they are answered before typer is loaded."""

import gc
import os
import sys
from typing import NoReturn

from receipt_core.commands import set_command_aliases


def main() -> NoReturn:
    # `uv tool install` puts this command alone on PATH.
    set_command_aliases(
        {
            "failure-lens": "umbrella lens",
            "scope-receipt": "umbrella scope",
            "evidence-ledger": "umbrella ledger",
        }
    )
    words = [
        part
        for word in sys.argv[1:]
        for part in (word.split("=", 1) if word.startswith("--") else [word])
    ]
    project, rest = (
        (words[1], words[2:]) if words[:1] == ["--project"] and words[1:] else (None, words)
    )
    if rest[:1] == ["hook"] and not {"-h", "--help"} & set(rest):
        gc.disable()
        from umbrella import hooks

        hooks.main(rest[1:], project)
        sys.stderr.flush()
        os._exit(
            0
        )  # clients take exit 2 for a block; and all is stored, so Python's own tidying is only delay

    from umbrella import cli

    cli.main()


if __name__ == "__main__":
    main()
