"""Indexing and searching Django. It is downloaded and unpacked, and never run."""

import shutil
import sys

from tests.benchmarks.measure import command, ratio, seconds
from tests.support import cli

PARSE_ALL = """\
import ast, pathlib
for file in pathlib.Path().rglob('*.py'):
    ast.parse(file.read_bytes())
"""
TASK = (
    "QuerySet.bulk_create() crashes with an IntegrityError when a unique constraint has a condition"
)


def figures(folder, scale):
    root = _copies_of_django(folder, scale)
    query = command("failure-lens", "context", TASK, cwd=root)
    parse_all = command(sys.executable, "-W", "ignore", "-c", PARSE_ALL, cwd=root)

    def query_without_index():
        shutil.rmtree(root / ".failure-lens", ignore_errors=True)
        query()

    cold, warm, parsing = seconds(query_without_index, query, parse_all, repeats=3)
    yield ratio(f"first index of {scale} x Django / ast.parse", cold, parsing, 4)
    yield ratio("warm query / ast.parse", warm, parsing, 0.25)


def _copies_of_django(folder, count):
    wheel = folder / "wheel"
    cli("uv", "pip", "install", "--no-config", "--no-deps", "--target", wheel, "django==5.2")
    root = folder / "project"
    for number in range(count):
        copy = shutil.copytree(wheel / "django", root / f"copy{number}")
        # The index would parse files with the same content only once.
        for file in copy.rglob("*.py"):
            file.write_bytes(file.read_bytes() + b"\n# copy %d\n" % number)
    return root
