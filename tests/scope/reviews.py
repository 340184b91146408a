"""Small helpers for the tests of scanning, reading and reporting."""

import shlex

import pytest

from scope_receipt.cli import app


def lines(count, word="line"):
    return "".join(f"{word} {number}\n" for number in range(1, count + 1))


def row(scope, path):
    """Return the report's row for one file."""
    [found] = [file for file in scope.report().files if file.path == path]
    return found


def missing(scope, path):
    return list(row(scope, path).missing_ranges)


def paths(scope):
    return [file.path for file in scope.inventory().files]


def follow(advice):
    """Run a command exactly as it was advised, in this process, and insist that it succeeds."""
    with pytest.raises(SystemExit) as stopped:
        app(shlex.split(advice)[1:])
    assert stopped.value.code == 0
