"""Print the speed and memory figures: `uv run python -m tests.benchmarks [NAME...] [--scale N]...`.

Each `bench_NAME.py` has a `figures(folder, scale)` that yields `Figure`s. Scale 1 is the usual one.
"""

import argparse
import importlib
import os
import sys
import tempfile
from pathlib import Path


def main():
    options = parse_arguments()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    figures = []
    for name in options.names:
        for scale in options.scale or (1, 10):
            print(f"\n{name}, scale {scale}", flush=True)
            figures += run_benchmark(name, scale)
    return 1 if any(figure.is_missed for figure in figures) else 0


def parse_arguments():
    files = Path(__file__).parent.glob("bench_*.py")
    known = sorted(file.stem.removeprefix("bench_") for file in files)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=known, help=f"of {', '.join(known)}")
    parser.add_argument("--scale", type=int, action="append", help="default: 1 and 10")
    options = parser.parse_args()
    for name in options.names:
        if name not in known:
            parser.error(f"there is no benchmark {name}")
    return options


def run_benchmark(name, scale):
    """Print each figure as it is measured, and return them all."""
    module = importlib.import_module(f"tests.benchmarks.bench_{name}")
    figures = []
    with tempfile.TemporaryDirectory() as folder:
        os.environ["EVIDENCE_LEDGER_DB"] = str(Path(folder, "ledger.db"))
        for figure in module.figures(Path(folder), scale):
            print(describe(figure), flush=True)
            figures.append(figure)
    return figures


def describe(figure):
    target = ""
    if figure.is_missed:
        target = f"MISSED {figure.limit:g}"
    elif figure.limit is not None:
        target = f"within {figure.limit:g}"
    value = f"{figure.value:,.2f} {figure.unit}"
    return f"  {figure.name:<62} {value:>12}  {target:<13} {figure.detail}"


if __name__ == "__main__":
    sys.exit(main())
