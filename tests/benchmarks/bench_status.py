"""Freshness on a large repository."""

import time

from failure_lens import FailureLens
from tests.benchmarks.measure import Figure, command, peak_megabytes, ratio, seconds
from tests.support import cli, git, policy, repository


def project(root, count):
    files = {f"pkg{n // 2500}/sub{n // 50}/module{n}.py": f"x = {n % 1000}\n" for n in range(count)}
    repository(root, files | {"failure-lens.toml": policy(tests="")})
    time.sleep(1.1)  # until git, too, can trust its index
    git(root, "status")
    cli("failure-lens", "run", "--execute", cwd=root)
    return root


def figures(folder, scale):
    count = min(50_000 * scale, 499_000)
    large, small, empty = (project(folder / str(size), size) for size in (count, count // 10, 1))
    statuses = (command("failure-lens", "status", "--strict", cwd=root) for root in (large, empty))
    ours, start_up, theirs = seconds(
        *statuses, command("git", "status", "--porcelain", cwd=large), repeats=11
    )
    yield ratio(f"status less start-up, {count:,} files / git status", ours - start_up, theirs, 3)
    # In this process: beside start-up, the small tree's time would be lost in the noise.
    yield ratio(
        "status / the same on a tenth of the files",
        *seconds(*(FailureLens(r).status for r in (large, small))),
        12,
    )
    yield Figure("memory of status", peak_megabytes("failure-lens", "status", cwd=large), 200, "MB")
    store = large / ".failure-lens/runs.sqlite3"
    before = store.stat().st_size
    for _ in range(5):
        cli("failure-lens", "run", "--execute", cwd=large)
    yield Figure(
        "growth of the store for each further run",
        (store.stat().st_size - before) / 5000,
        100,
        "KB",
    )
