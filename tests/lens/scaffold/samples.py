"""Pieces of projects that several tests need."""

import json

A_TEST = "def test_it():\n    pass\n"


def workflow(*scripts, **job):
    """The files of a GitHub workflow with one job, which runs these scripts."""
    steps = [{"run": script} for script in scripts]
    content = {"on": ["pull_request"], "jobs": {"ci": {"steps": steps, **job}}}
    return {".github/workflows/ci.yml": json.dumps(content)}
