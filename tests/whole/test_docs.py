"""The manual's examples run, its links lead somewhere, and its references match the code."""

import re
import shlex
import sys

import pytest

from failure_lens.policy.parsing import parse_policy
from tests.support import ROOT, cli, same_as_reviewed, write
from tests.whole import references
from umbrella.project.config import parse_config

PAGES = [
    ROOT / "README.md",
    *sorted(ROOT.glob("docs/*.md")),
    *sorted(ROOT.glob("packages/*/README.md")),
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_a_page(page, root):
    """`console` and `python` blocks run in turn, in the tests' small project."""
    text = page.read_text(encoding="utf-8")
    write(root, {"build.log": "calc.py:2:1: F821 Undefined name `n`\n"})
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL):
        if language == "python":
            cli(sys.executable, "-c", block, cwd=root)
        elif language == "toml":
            parse_policy(page.name, block) if "schema_version" in block else parse_config(block)
        elif language == "console":
            for line in re.findall(r"^\$ (.*)", block, re.MULTILINE):
                assert (
                    done := cli(*shlex.split(line.partition("  # ")[0]), cwd=root, code=None)
                ).returncode < 2, done
    links = re.findall(r"\]\((?!https?:)([^)#]+)", re.sub(r"(?s)```.*?```", "", text))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [
        page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme
    ] == []


def test_the_references_have_not_drifted(root):
    same_as_reviewed(ROOT / "docs/cli.md", references.commands())
    same_as_reviewed(ROOT / "docs/mcp.md", references.tools(root))
