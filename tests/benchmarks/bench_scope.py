"""Scanning and reading many files, and one large one."""

import os
import time

from tests.benchmarks.measure import Figure, command, peak_megabytes, ratio, seconds
from tests.support import Server, cli, write


def room(root, count):
    write(
        root / "room",
        {
            f"part{n // 100}/note{n}.txt": f"Note {n}\n" + "An ordinary line of text.\n" * 40
            for n in range(count)
        },
    )
    time.sleep(0.1)
    return root


def figures(folder, scale):
    count = 10_000 * scale
    large, small = room(folder / "large", count), room(folder / "small", 100)
    scan = command("scope-receipt", "scan", "room", "--fresh", cwd=large)
    hashing = command("find", "room", "-type", "f", "-exec", "sha256sum", "{}", "+", cwd=large)
    yield ratio(f"scan of {count:,} files / sha256sum", *seconds(scan, hashing, repeats=5), 10)
    yield Figure(
        "memory of that scan", peak_megabytes("scope-receipt", "scan", "room", cwd=large), 500, "MB"
    )
    cli("scope-receipt", "scan", "room", cwd=small)
    with (
        Server("scope-receipt", "serve", cwd=large) as many,
        Server("scope-receipt", "serve", cwd=small) as few,
    ):
        taken = seconds(lambda: many.call("scope_next"), lambda: few.call("scope_next"), repeats=11)
    yield ratio("scope_next among them / among 100", *taken, 2)
    megabytes = min(200 * scale, 1000)
    with open(folder / "big.log", "wb") as log:
        for _ in range(megabytes):
            log.write(b"2026-01-01 an ordinary line of a long server log.\n" * 20_000)
    last = ["read", "big.log", "--start", megabytes * 20_000]
    peaks = [
        peak_megabytes("scope-receipt", *words, cwd=folder) for words in (["scan", "big.log"], last)
    ]
    assert "ordinary" in cli("scope-receipt", *last, cwd=folder).stdout
    yield Figure(f"memory to scan a {megabytes:,} MB log and read its end", max(peaks), 200, "MB")
    os.remove(folder / "big.log")
