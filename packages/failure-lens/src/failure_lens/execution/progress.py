"""Telling a person at a terminal which check is running."""

import sys

from receipt_core import console


def announce(run_id: str, check: str) -> None:
    """Name the check that is starting. Pass this as `on_check`."""
    if sys.stderr.isatty():
        console.warn(f"Running {check}…")
