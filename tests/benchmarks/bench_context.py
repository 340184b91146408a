"""Indexing and searching Django. It is downloaded and unpacked, and never run."""

import shutil
import sys

from tests.benchmarks.measure import command, ratio, seconds
from tests.support import cli

PARSE = (
    "import ast, pathlib\nfor file in pathlib.Path().rglob('*.py'): ast.parse(file.read_bytes())"
)
TASK = (
    "QuerySet.bulk_create() crashes with an IntegrityError when a unique constraint has a condition"
)


def figures(folder, scale):
    root = folder / "project"
    cli(
        "uv",
        "pip",
        "install",
        "--no-config",
        "--no-deps",
        "--target",
        folder / "wheel",
        "django==5.2",
    )
    for copy in range(scale):
        shutil.copytree(folder / "wheel/django", root / f"copy{copy}")
        for file in (root / f"copy{copy}").rglob("*.py") if copy else ():
            file.write_bytes(
                file.read_bytes() + b"\n# copy %d\n" % copy
            )  # or the index would reuse the first one's
    query = command("failure-lens", "context", TASK, cwd=root)

    def first():
        shutil.rmtree(root / ".failure-lens", ignore_errors=True)
        query()

    cold, warm, parse = seconds(
        first, query, command(sys.executable, "-W", "ignore", "-c", PARSE, cwd=root), repeats=3
    )
    yield ratio(f"first index of {scale} x Django / ast.parse", cold, parse, 4)
    yield ratio("warm query / ast.parse", warm, parse, 0.25)
