"""Runs Linux git for the git.exe that is built from git_client.c, which describes the protocol.

It obeys whoever connects, so `run` starts it in a network namespace of its own.
"""

import os
import re
import socketserver
import struct
import subprocess
from collections.abc import Iterator
from pathlib import Path

PORT = 9418
DRIVES = Path(os.environ["WINEPREFIX"], "dosdevices")
AS_ON_WINDOWS = ["-c", "core.fileMode=false"]


def to_linux(text: str) -> str:
    """Translate a Windows path that is the whole text, or the value of an option."""
    path = re.fullmatch(r"([^=]*=|file://)?/?([A-Za-z]):[\\/](.*)", text)
    if not path:
        return re.sub("=nul$", "=/dev/null", text)
    option, drive, rest = path.groups(default="")
    top = (DRIVES / f"{drive.lower()}:").resolve()
    return option + os.path.join(top, rest.replace("\\", "/"))


class GitHandler(socketserver.StreamRequestHandler):
    """Answers one run of git.exe."""

    def handle(self) -> None:
        """Run the command, and send back its exit code and its output."""
        fields = iter(self.rfile.read().split(b"\0"))
        [folder] = read_texts(fields)
        arguments = [to_linux(argument) for argument in read_texts(fields)]
        variables = {"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8"}
        for variable in read_texts(fields):
            name, _, value = variable.partition("=")
            if name == "HOME" or name.startswith("GIT_"):
                variables[name] = to_linux(value)
        if arguments[0] == "-C":
            translate_alternates(Path(arguments[1]))
        done = subprocess.run(
            ["git", *AS_ON_WINDOWS, *arguments],
            cwd=to_linux(folder),
            env=variables,
            input=b"\0".join(fields),
            capture_output=True,
        )
        self.wfile.write(struct.pack("<i", done.returncode))
        for stream in (done.stdout, done.stderr):
            self.wfile.write(struct.pack("<I", len(stream)) + stream)


def translate_alternates(top: Path) -> None:
    """Let git find the objects that a replay's copy borrows, which it names by a Windows path."""
    alternates = top / ".git/objects/info/alternates"
    if alternates.exists():
        alternates.write_text(to_linux(alternates.read_text()))


def read_texts(fields: Iterator[bytes]) -> list[str]:
    """Read a count, and then that many texts."""
    count = int(next(fields))
    return [next(fields).decode() for _ in range(count)]


if __name__ == "__main__":
    socketserver.ThreadingTCPServer(("127.0.0.1", PORT), GitHandler).serve_forever()
