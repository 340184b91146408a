"""Print every speed and memory figure: `uv run python -m tests.benchmarks [NAME...] [--scale N]...`.

Each `bench_NAME.py` has a `figures(folder, scale)` that yields `Figure`s. Scale 1 is the usual size.
"""

import argparse
import importlib
import os
import sys
import tempfile
from pathlib import Path


def main():
    known = sorted(
        path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py")
    )
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"of {', '.join(known)} (default: all)"
    )
    parser.add_argument("--scale", type=int, action="append", help="default: 1 and 10")
    options = parser.parse_args()
    if unknown := set(options.names) - set(known):
        parser.error(f"there is no benchmark {', '.join(sorted(unknown))}")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    missed = 0
    for name in options.names or known:
        module = importlib.import_module(f"tests.benchmarks.bench_{name}")
        for scale in options.scale or (1, 10):
            print(f"\n{name}, scale {scale}", flush=True)
            with tempfile.TemporaryDirectory() as folder:
                os.environ["EVIDENCE_LEDGER_DB"] = str(Path(folder, "ledger.db"))
                for figure in module.figures(Path(folder), scale):
                    over = figure.limit is not None and figure.value > figure.limit
                    missed += over
                    target = (
                        ""
                        if figure.limit is None
                        else f"{'MISSED' if over else 'within'} {figure.limit:g}"
                    )
                    value = f"{figure.value:,.2f} {figure.unit}"
                    print(
                        f"  {figure.name:<62} {value:>12}  {target:<13} {figure.detail}", flush=True
                    )
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
