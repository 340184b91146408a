"""Following a page of the manual as its reader would."""

import os
import re
import shlex
import subprocess
from contextlib import suppress
from typing import NamedTuple

from tests.support import program

_BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
# What differs from one run to the next: ids, digests and durations.
_VARYING = re.compile(r"\b[0-9a-f]{8}[0-9a-f-]*\b|\b\d+\.\d+ ?s\b")


class Block(NamedTuple):
    language: str
    title: str  # the file that the reader saves it as, or ""
    text: str


class Example(NamedTuple):
    """A command of a `console` block, and what the page says that it does."""

    argv: list[str]
    exit_code: int
    output: str


def blocks(page_text):
    return [Block(*found) for found in _BLOCK.findall(page_text)]


def examples(block):
    """Read `$ COMMAND  # remark` lines. A remark such as `exits 1` gives the exit code."""
    for part in re.split(r"^\$ ", block.text, flags=re.MULTILINE)[1:]:
        line, _, output = part.partition("\n")
        command, _, remark = line.partition("  # ")
        stated = re.search(r"exits (\d)", remark)
        yield Example(shlex.split(command), int(stated[1]) if stated else 0, output.strip())


def run_in_terminal(argv, folder):
    """Return the exit code and the output, which is text and not JSON on a terminal."""
    ours, theirs = os.openpty()
    with subprocess.Popen(
        [program(argv[0]), *argv[1:]],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=theirs,
        stderr=subprocess.PIPE,
        env=os.environ | {"NO_COLOR": "1"},
    ) as process:
        os.close(theirs)
        output = b""
        with open(ours, "rb", buffering=0) as terminal, suppress(OSError):  # Linux ends with EIO
            while chunk := terminal.read(65536):
                output += chunk
        output += process.stderr.read()
    return process.returncode, output.decode().replace("\r\n", "\n").strip()


def shows(shown, output):
    """Tell whether the page shows this output. `…` stands for any text, and so for lines too."""
    pieces = _VARYING.sub("#", shown).split("…")
    pattern = ".*?".join(map(re.escape, pieces))
    return re.fullmatch(pattern, _VARYING.sub("#", output), re.DOTALL) is not None
