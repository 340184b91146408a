"""How a message spells a command, so that the reader can run it as it stands."""

import shlex
from collections.abc import Mapping

_spellings: dict[str, str] = {}


def command(program: str, *arguments: object) -> str:
    return " ".join(
        [_spellings.get(program, program), *(shlex.quote(str(argument)) for argument in arguments)]
    )


def set_command_aliases(spellings: Mapping[str, str]) -> None:
    """For a program that offers others as its subcommands, and may be the only one on PATH."""
    _spellings.update(spellings)
