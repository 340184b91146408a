"""The story of one small fix, told through the real commands."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from receipt_core import console
from receipt_core.errors import ReceiptError

_FILES = {
    "failure-lens.toml": 'schema_version = 1\n[checks.tests]\nargv = ["{python}", "-B", "-m", "unittest"]\n',
    "cart.py": "def total(items):\n    return sum(price for price, count in items)\n",
    "test_cart.py": (
        "import unittest\n\nfrom cart import total\n\n\nclass Cart(unittest.TestCase):\n"
        "    def test_empty(self):\n        self.assertEqual(total([]), 0)\n\n"
        "    def test_two_of_a_kind(self):\n        self.assertEqual(total([(5, 2), (3, 1)]), 13)\n"
    ),
    "docs/pricing.md": "# Pricing\nA line costs price times count.\nPrices are in cents.\nRefunds are lines.\n",
}


def demo(
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Keep the HTML report.")] = None,
) -> None:
    """Tell the story on a small real project in a temporary folder."""
    html = html and html.absolute()
    with tempfile.TemporaryDirectory() as folder:
        stage = _Stage(Path(folder).resolve())
        stage.run("hook start --client claude-code", quiet=True)

        stage.say("A test fails, and the agent gets the cause, not the log.")
        stage.run("lens run --execute --format text", code=1)

        stage.say("It notes a hypothesis, fixes the code, and the test passes.")
        stage.run("ledger hypothesis 'total() ignores the count'")
        stage.edit("cart.py", "price for", "price * count for")
        stage.run("lens run --execute --format text")
        stage.run("ledger confirm 1 --cite run:latest/tests", quiet=True)

        stage.say("It edits again, and reads half of a document.")
        stage.edit("cart.py", "price * count", "count * price")
        stage.run("scope scan docs", quiet=True)
        stage.run("scope read pricing.md --end 2")

        stage.say('It says "done". The receipts do not back that, so the stop hook sends it back.')
        stage.run("verify", code=1)
        if html:
            stage.run(f"report --html {shlex.quote(str(html))}", quiet=True)
        stage.stop(blocks=True)

        stage.say("Both are put right.")
        stage.run("lens run --execute --stale --format text")
        stage.run("scope next")
        stage.run(
            "ledger supersede 1 'total() must multiply by the count' --cite 'file:cart.py#2'",
            quiet=True,
        )
        stage.run("verify")
        stage.stop(blocks=False)
    if html:
        console.write(f"\nThe report, as it stood when the verdict was no, is in {html}")


class _Stage:
    def __init__(self, folder: Path) -> None:
        self._root = folder / "shop"
        for name, text in _FILES.items():
            (self._root / name).parent.mkdir(parents=True, exist_ok=True)
            (self._root / name).write_text(text)
        kept = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("GITHUB_", "CLAUDE_"))
        }
        self._env = kept | {"EVIDENCE_LEDGER_DB": str(folder / "ledger.db")}
        self._is_coloured = sys.stdout.isatty() and "NO_COLOR" not in os.environ
        self._scenes = 0

    def say(self, text: str) -> None:
        self._scenes += 1
        console.write("\n" * (self._scenes > 1) + self._paint("1", f"{self._scenes}. {text}"))

    def edit(self, name: str, old: str, new: str) -> None:
        path = self._root / name
        path.write_text(path.read_text().replace(old, new))
        console.write(self._paint("2", f"# edit {name}: {old} → {new}"))

    def run(self, line: str, code: int = 0, quiet: bool = False) -> str:
        done = subprocess.run(
            [sys.executable, "-P", "-m", "umbrella", *shlex.split(line)],
            cwd=self._root,
            env=self._env,
            input=json.dumps({"session_id": "demo", "cwd": str(self._root)}),
            capture_output=True,
            encoding="utf-8",
        )
        if done.returncode != code or (done.stderr and line.startswith("hook")):
            raise ReceiptError(
                f"The demo's `umbrella {line}` exited {done.returncode}: {done.stdout}{done.stderr}"
            )
        if not quiet:
            console.write(self._paint("36", f"$ umbrella {line.removesuffix(' --format text')}"))
            console.write(done.stdout.rstrip())
        return done.stdout

    def stop(self, blocks: bool) -> None:
        line = "hook stop --client claude-code"
        answer = json.loads(self.run(line, quiet=True))
        if (answer.get("decision") == "block") != blocks:
            raise ReceiptError(f"The demo's stop hook answered {answer}.")
        shown = (
            answer | {"reason": answer["reason"].partition("\n")[0] + " …"} if blocks else answer
        )
        console.write(
            f"{self._paint('36', f'$ umbrella {line}')}\n{json.dumps(shown, ensure_ascii=False)}"
        )

    def _paint(self, code: str, text: str) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if self._is_coloured else text
