"""The keys of the JSON that commands and tools return, collected while a small story is played."""

import io
import json
import shlex
from collections import defaultdict

from PIL import Image

from tests.support import Server, cli, policy, repository, write

FAILING_TEST = """import unittest

from calc import double


class Double(unittest.TestCase):
    def test_zero(self):
        self.assertEqual(double(0), 0)

    def test_three(self):
        self.assertEqual(double(3), 6)
"""
UNITTEST = {"argv": ["{python}", "-B", "-m", "unittest"], "inputs": ["*.py"]}
FILES = {
    "failure-lens.toml": policy(tests=UNITTEST, odd="exit('an unknown tool failed')", lint=""),
    "calc.py": "def double(n):\n    return n * n\n",
    "test_calc.py": FAILING_TEST,
    "build.log": "calc.py:2:1: F821 Undefined name `n`\n",
    "docs/a.md": "one\ntwo\n",
    "docs/b.md": "three\n",
    "docs/long.md": "a line of text\n" * 2000,
    "docs/draft.txt": "left out\n",
    "docs/junk.bin": b"\0\1\2\3" * 50,
}
BEFORE_THE_EDIT = """
    lens status
    lens run --execute
    lens summary
    lens evidence latest tests --max-lines 2
    lens parse build.log --exit-code 1
    lens context double
    lens context --run latest
    scope scan docs --exclude draft.txt --no-ocr
    scope read a.md --end 1
    scope waive b.md --reason outdated
    scope next
    scope report
    ledger hypothesis "it squares"
    ledger hypothesis "the test is wrong"
    ledger unknown "since when?"
    ledger fact "it multiplies" --cite file:calc.py#2
    ledger reject 2 --reason measured
    ledger confirm 3 today --source log
    ledger supersede 3 yesterday --cite run:latest/tests
    ledger conclude 1 --because 4
    ledger hypothesis "the test is wrong"
    ledger fact "it is short" --cite file:calc.py
"""
AFTER_THE_EDIT = """
    lens status
    lens inspect
    ledger show
    ledger list --limit 6
    ledger search squares
    ledger sessions
    ledger export
    ledger handoff
    ledger prune --older-than 1d
    verify
    report
    init --client claude-code --dry-run
"""
TOOL_CALLS = [
    ("inspect_change", {}),
    ("verify_work", {}),
    ("run_checks", {}),
    ("get_run_summary", {}),
    ("read_evidence", {"run_id": "latest", "check": "tests", "max_lines": 2}),
    ("build_context", {"task": "double"}),
    ("scope_inventory", {}),
    ("scope_read", {"path": "long.md", "end": 2000}),
    ("scope_next", {}),
    ("scope_view", {"path": "picture.png"}),
    ("scope_report", {}),
    ("ledger_add", {"type": "unknown", "content": "why?", "cite": ["read:a.md#1"]}),
    ("ledger_reject", {"id": 6, "reason": "again"}),
    ("ledger_confirm", {"id": 8, "content": "because", "source": "docs"}),
    ("ledger_supersede", {"id": 8, "content": "because of it", "source": "docs"}),
    ("ledger_summary", {}),
    ("ledger_status", {}),
    ("ledger_search", {"query": "squares"}),
    ("ledger_handoff", {}),
]


class Story:
    """A project, and the keys of every result seen in it so far."""

    def __init__(self, folder):
        self.root = repository(folder / "calc", FILES | {"docs/picture.png": _picture()})
        self.env = {"EVIDENCE_LEDGER_DB": str(folder / "ledger.db")}
        self.keys = defaultdict(set)

    def run(self, line, name=None, stdin=""):
        words = shlex.split(line)
        options = {"cwd": self.root, "env": self.env, "stdin": stdin, "code": None}
        done = cli("umbrella", *words, "--format", "json", **options)
        assert done.returncode < 2, done.stderr
        return self.see(name or " ".join(words[:2]), json.loads(done.stdout))

    def see(self, name, result):
        self.keys[name].update(_keys(result, ""))
        return result


def describe(folder):
    story = Story(folder)
    for line in BEFORE_THE_EDIT.strip().splitlines():
        story.run(line)
    first_run = story.run("lens summary")["run_id"]
    write(story.root, {"calc.py": "def double(n):\n    return n + 1\n", "docs/new.md": "added\n"})
    for line in AFTER_THE_EDIT.strip().splitlines():
        story.run(line)
    with Server("umbrella", "serve", "--allow-execution", cwd=story.root, env=story.env) as server:
        for tool, arguments in TOOL_CALLS:
            story.see(tool, server.call(tool, **arguments))
    story.run(f"lens summary --compare-to {first_run}")
    story.run("ledger import -", stdin=json.dumps(story.run("ledger export")))
    story.run("ledger clear")
    (story.root / "failure-lens.toml").unlink()
    story.run("lens init")
    return {name: sorted(keys) for name, keys in story.keys.items()}


def _picture():
    saved = io.BytesIO()
    Image.effect_mandelbrot((400, 300), (-2, -1, 1, 1), 50).save(saved, "PNG")
    return saved.getvalue()


def _keys(value, path):
    """Yield the path to each value. Its type follows, unless the value is null or holds others."""
    if path:
        yield path
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _keys(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from _keys(item, f"{path}[]")
    elif value is not None:
        yield f"{path}: {type(value).__name__}"


def breaks(released, present):
    for name, keys in released.items():
        for key in sorted(set(keys) - set(present.get(name, ()))):
            yield f"{name} no longer returns {key}"
