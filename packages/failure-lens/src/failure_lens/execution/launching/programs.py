"""Finding the file that a command names, and handing it its arguments as text."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from failure_lens.execution.launching.base import Launch
from receipt_core import system
from receipt_core.errors import ReceiptError

_DEFAULT_PATHEXT = ".COM;.EXE;.BAT;.CMD"
_BATCH_SUFFIXES = (".bat", ".cmd")
_SPECIAL_IN_QUOTES = '"%\r\n'  # cmd.exe acts on these even between double quotes


def find_program(launch: Launch) -> Path | None:
    """Return the file that the command would start, or None if it is not on the command's PATH.

    A program that is named with its folder is returned whether or not it exists.
    """
    name = launch.argv[0]
    folders = [launch.cwd / folder for folder in os.get_exec_path(launch.env)]
    if system.IS_WINDOWS:
        return _find_on_windows(launch, folders)
    if os.path.dirname(name):
        return launch.cwd / name
    found = shutil.which(name, path=os.pathsep.join(map(str, folders)))
    return Path(found) if found else None


def program_name(argument: str) -> str:
    """Return a program's plain name: `jest` for `node_modules\\.bin\\jest.cmd`."""
    name = re.split(r"[/\\]", argument)[-1].lower()
    return re.sub(r"\.(?:exe|cmd|bat|[cm]?js)$", "", name)


def command_line(launch: Launch) -> Sequence[str] | str:
    """Return what to give `subprocess.Popen`, or raise an error if it would not arrive as it is."""
    if not system.IS_WINDOWS:
        return launch.argv
    program = str(find_program(launch) or launch.argv[0])
    argv = [program, *launch.argv[1:]]
    if program.lower().endswith(_BATCH_SUFFIXES):
        return batch_command_line(argv, os.environ.get("COMSPEC", "cmd.exe"))
    return argv


def batch_command_line(argv: Sequence[str], shell: str) -> str:
    """Spell the call of a .cmd or .bat file, which Windows can only run through cmd.exe."""
    words = []
    for argument in argv:
        if any(character in argument for character in _SPECIAL_IN_QUOTES):
            raise ReceiptError(
                f"{argument!r} cannot be passed to {os.path.basename(argv[0])} as text: Windows "
                'runs a batch file through a shell, which acts on ", % and line breaks.'
            )
        if re.fullmatch(r"[\w./:@+-]+", argument):
            words.append(argument)
        else:
            final_backslashes = argument[len(argument.rstrip("\\")) :]  # would escape the quote
            words.append(f'"{argument}{final_backslashes}"')
    return f'"{shell}" /d /v:off /s /c "{" ".join(words)}"'


def _find_on_windows(launch: Launch, folders: list[Path]) -> Path | None:
    """Search as cmd.exe does: `./gradlew` is `gradlew.bat`, and never the shell script."""
    name = launch.argv[0]
    suffixes = launch.env.get("PATHEXT", _DEFAULT_PATHEXT).lower().split(";")
    suffixes = [suffix for suffix in suffixes if suffix]
    if name.lower().endswith(tuple(suffixes)):
        suffixes = [""]
    has_folder = bool(os.path.dirname(name))
    searched = [launch.cwd] if has_folder else [launch.cwd, *folders]
    for folder in searched:
        for suffix in suffixes:
            candidate = folder / f"{name}{suffix}"
            if candidate.is_file():
                return candidate
    return launch.cwd / name if has_folder else None
