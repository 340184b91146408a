"""Real commands, repositories and MCP servers for tests and benchmarks."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
import tomlkit

ROOT = Path(__file__).parents[1]

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX files or signals")


def program(name):
    """Find a command in the environment that runs the tests."""
    return shutil.which(name, path=Path(sys.executable).parent) or name


def cli(name, *arguments, cwd=None, code=0, stdin="", env=None):
    """Run a command, and insist on its exit code (None for any) and on no traceback of its own."""
    done = subprocess.run(
        [program(name), *map(str, arguments)],
        cwd=cwd,
        input=stdin,
        env=os.environ | (env or {}),
        capture_output=True,
        encoding="utf-8",
        timeout=300,
    )
    if code is not None:
        assert done.returncode == code, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
    assert "Traceback (most recent call last)" not in done.stderr, done.stderr
    return done


def cli_json(name, *arguments, **options):
    """Run a command with `--format json`, and return what it printed."""
    return json.loads(cli(name, *arguments, "--format", "json", **options).stdout)


def write(root, files):
    """Write `{relative path: text or bytes}`, and return the root."""
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def git(root, *arguments):
    """Run git in a folder, and return its output."""
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return cli("git", *identity, *arguments, cwd=root).stdout.strip()


def commit(root, message="change"):
    """Commit all that is in the tree, and return the commit's id."""
    git(root, "add", "-A")
    git(root, "commit", "-q", "--allow-empty", "-m", message)
    return git(root, "rev-parse", "HEAD")


def repository(root, files):
    """Make a repository with these files as its one commit on `main`, and return its root."""
    root.mkdir(parents=True, exist_ok=True)
    write(root, files)
    git(root, "init", "-q", "-b", "main")
    commit(root, "start")
    return root


class ToolFailed(Exception):
    """The server answered with an error result."""


class Server:
    """An MCP server on raw pipes, so that a test can also cancel a call or close the connection.

    `client` is the name that we give when we connect.
    """

    def __init__(self, name, *arguments, cwd=None, env=None, client="test"):
        self.process = subprocess.Popen(
            [program(name), *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=cwd,
            env=os.environ | (env or {}),
        )
        self.last_id = 0
        self.largest_result = 0
        self.info = self.request(
            "initialize",
            protocolVersion="2025-11-25",
            capabilities={},
            clientInfo={"name": client, "version": "1"},
        )
        self.send(method="notifications/initialized")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            self.process.stdin.close()
            try:
                self.process.wait(30)
            finally:
                self.process.kill()

    def send(self, **message):
        """Send one JSON-RPC message."""
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def start(self, method, **params):
        """Send a request without waiting, and return its id."""
        self.last_id += 1
        self.send(id=self.last_id, method=method, params=params)
        return self.last_id

    def cancel(self, request_id):
        """Tell the server that we no longer want the answer to a request."""
        self.send(method="notifications/cancelled", params={"requestId": request_id})

    def response(self, method, **params):
        """Send a request, and return the whole response, which may hold an error."""
        request_id = self.start(method, **params)
        for line in self.process.stdout:
            message = json.loads(line)
            if message.get("id") == request_id:
                return message
        raise EOFError(f"the server ended during {method}")

    def request(self, method, **params):
        """Send a request, and return its result."""
        message = self.response(method, **params)
        assert "result" in message, message
        return message["result"]

    def tools(self):
        """Return the server's tools by name."""
        return {tool["name"]: tool for tool in self.request("tools/list")["tools"]}

    def call(self, tool, /, **arguments):
        """Call a tool and return its JSON, or raise `ToolFailed`."""
        result = self.request("tools/call", name=tool, arguments=arguments)
        text = result["content"][0]["text"]
        if result.get("isError"):
            raise ToolFailed(text)
        self.largest_result = max(self.largest_result, len(text.encode()))
        return json.loads(text)


def eventually(condition):
    """Wait for another process to make a condition true, and return the condition's value."""
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


def policy(**checks):
    """Return the text of a policy. A check is a table of its keys, or the Python code to run."""
    tables = {}
    for name, check in checks.items():
        table = dict(check) if isinstance(check, dict) else {"code": check}
        if "code" in table:
            table["argv"] = ["{python}", "-B", "-c", table.pop("code")]
        tables[name] = table
    return tomlkit.dumps({"schema_version": 1, "checks": tables})


def same_as_reviewed(path, text):
    """Compare a text with a committed file. `UPDATE=1 uv run pytest` rewrites such files."""
    if os.environ.get("UPDATE"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
    advice = f"{path.name} has drifted; review it with UPDATE=1 uv run pytest"
    assert path.read_bytes().decode() == text, advice
