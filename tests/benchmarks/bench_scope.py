"""Scanning, reading and searching many files, one large log and one large sheet."""

import sys
import time
from datetime import date

import openpyxl

from tests.benchmarks.measure import Figure, command, peak_megabytes, ratio, seconds
from tests.support import Server, cli, write

LINES_PER_MEGABYTE = 20_000
CALAMINE = """
import sys, python_calamine
python_calamine.CalamineWorkbook.from_path(sys.argv[1]).get_sheet_by_index(0).to_python()
"""


def make_room(root, count):
    files = {}
    for number in range(count):
        text = f"Note {number}\n" + "An ordinary line of text.\n" * 40
        files[f"part{number // 100}/note{number}.txt"] = text
    write(root / "room", files)
    time.sleep(0.1)  # a file that was written just now is never trusted by its status
    return root


def figures(folder, scale):
    yield from many_files(folder, 10_000 * scale)
    yield from one_large_file(folder, min(200 * scale, 1000))
    if scale == 1:  # ten million cells are past the limit on a document's text
        yield from one_large_sheet(folder)


def many_files(folder, count):
    large = make_room(folder / "large", count)
    small = make_room(folder / "small", 100)

    scan = command("scope-receipt", "scan", "room", "--fresh", cwd=large)
    hashing = command("find", "room", "-type", "f", "-exec", "sha256sum", "{}", "+", cwd=large)
    yield ratio(f"scan of {count:,} files / sha256sum", *seconds(scan, hashing, repeats=5), 10)
    memory = peak_megabytes("scope-receipt", "scan", "room", cwd=large)
    yield Figure("memory of that scan", memory, 500, "MB")

    search = command("scope-receipt", "search", "no such words", cwd=large)
    yield ratio("search of them / their scan", *seconds(search, scan, repeats=3), 2)

    cli("scope-receipt", "scan", "room", cwd=small)
    with (
        Server("scope-receipt", "serve", cwd=large) as many,
        Server("scope-receipt", "serve", cwd=small) as few,
    ):
        taken = seconds(lambda: many.call("scope_next"), lambda: few.call("scope_next"), repeats=11)
    yield ratio("scope_next among them / among 100", *taken, 2)


def one_large_file(folder, megabytes):
    log = folder / "big.log"
    with open(log, "wb") as file:
        for _ in range(megabytes):
            file.write(b"2026-01-01 an ordinary line of a long server log.\n" * LINES_PER_MEGABYTE)
    read_end = ["read", log.name, "--start", megabytes * LINES_PER_MEGABYTE]

    scanning = peak_megabytes("scope-receipt", "scan", log.name, cwd=folder)
    reading = peak_megabytes("scope-receipt", *read_end, cwd=folder)
    assert "ordinary" in cli("scope-receipt", *read_end, cwd=folder).stdout
    name = f"memory to scan a {megabytes:,} MB log and read its end"
    yield Figure(name, max(scanning, reading), 200, "MB")
    searching = peak_megabytes("scope-receipt", "search", "no such words", cwd=folder)
    yield Figure("memory to search it", searching, 200, "MB")
    log.unlink()


def one_large_sheet(folder):
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in range(100_000):
        day = date(2026, row % 12 + 1, row % 28 + 1)
        amounts = [row * factor / 100 for factor in range(1, 7)]
        sheet.append([row, f"Customer {row % 5000}", day, "paid", *amounts])
    book.save(folder / "big.xlsx")

    scan = ["scan", "big.xlsx", "--fresh", "--no-cache"]
    ours = command("scope-receipt", *scan, cwd=folder)
    calamine = command(sys.executable, "-c", CALAMINE, "big.xlsx", cwd=folder)
    name = "scan of a million cells / python-calamine"
    yield ratio(name, *seconds(ours, calamine, repeats=3), 2.5)
    yield Figure(
        "memory of that scan", peak_megabytes("scope-receipt", *scan, cwd=folder), 200, "MB"
    )
