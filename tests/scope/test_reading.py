"""Returning text, and crediting only what was returned."""

import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from receipt_core.budget import json_size
from scope_receipt import ReceiptError, ScopeReceipt, formats
from scope_receipt.integration import Reading
from tests.scope.documents import read_all, scanned, zipped
from tests.scope.reviews import lines, missing, row
from tests.support import posix_only

texts = st.text(st.sampled_from('ab \n\né語😀"\\\t'), max_size=30).map(lambda text: text * 30)


@settings(max_examples=25)
@given(
    st.lists(texts, min_size=1, max_size=3),
    st.integers(500, 1500),
    st.randoms(use_true_random=False),
)
def test_complete_only_when_every_character_has_arrived(contents, budget, chance):
    files = {f"{number}.txt": text for number, text in enumerate(contents)}
    arrived = dict.fromkeys(files, "")
    with tempfile.TemporaryDirectory() as folder:
        scope = scanned(Path(folder), files)
        done = False
        while not done:
            lost = scope.offer_next(max_bytes=chance.randint(500, 900))
            if chance.random() < 0.5:  # as when the cancel comes after the flush
                lost.commit("mcp")
            lost.undo()

            batch = scope.next(max_bytes=budget)
            assert json_size(batch.to_dict()) <= budget
            for part in batch.parts:
                arrived[part.path] += part.text
            is_complete = scope.report().status == "COMPLETE"
            assert is_complete == (arrived == files)
            done = batch.done
    assert arrived == files


def test_a_cut_read_says_where_and_counts_only_whole_units(tmp_path):
    text = "short\n" + "é" * 3000 + "\nend\n"
    scope = scanned(tmp_path, {"a.txt": text})
    passage = scope.read("a.txt", max_bytes=2000)
    assert passage.observed_units == (1,)
    assert passage.note == "Cut before line 2: go on with offset 2."

    arrived = passage.text
    while passage.next_offset:
        assert missing(scope, "a.txt") == [(2, 3)]
        passage = scope.read("a.txt", offset=passage.next_offset, max_bytes=2000)
        assert json_size(passage.to_dict()) <= 2000
        arrived += passage.text
    assert arrived == text
    assert scope.report().status == "COMPLETE"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["a.txt", 101], "has 100 lines"),
        (["a.txt", 5, 4], "before the start"),
        (["empty.txt"], "it is empty"),
        (["../a.txt"], "not in the scan"),
    ],
)
def test_a_bad_read_is_named_and_earns_nothing(tmp_path, arguments, cause):
    scope = scanned(tmp_path, {"a.txt": lines(100), "empty.txt": ""})
    with pytest.raises(ReceiptError, match=cause):
        scope.read(*arguments)
    assert scope.report().covered_units == 0


def test_a_file_of_several_blocks_is_read_from_any_line(tmp_path):
    word = "é語" * (formats.BLOCK_BYTES // 100)
    text = lines(60, word)
    scope = scanned(tmp_path, {"a.log": text.replace("\n", "\r\n").encode("utf-16")})
    passage = scope.read("a.log", 41, 42, max_bytes=formats.BLOCK_BYTES)
    assert passage.text == f"{word} 41\n{word} 42\n"
    rest = read_all(scope, max_bytes=formats.BLOCK_BYTES)["a.log"]
    assert rest == text.replace(passage.text, "")


def test_parallel_readers_get_different_text_even_across_a_rescan(tmp_path):
    scope = scanned(tmp_path, {f"{name}.txt": lines(300, name) for name in "abcd"})
    with ThreadPoolExecutor(5) as pool:
        readers = [
            pool.submit(read_all, ScopeReceipt(scope.state), max_bytes=600) for _ in range(4)
        ]
        pool.submit(scope.scan, tmp_path / "room").result()
    arrived = []
    for reader in readers:
        for text in reader.result().values():
            arrived += text.splitlines()
    assert len(arrived) == 1200
    assert len(set(arrived)) == 1200
    assert scope.report().status == "COMPLETE"


def test_under_gives_whole_documents(tmp_path):
    scope = scanned(tmp_path, {"a/x": "1", "a/y.zip": zipped({"z": "2"}), "ab": "3"})
    assert read_all(scope, under="a\\y.zip").keys() == {"a/y.zip!/z"}
    assert read_all(scope, under="./a/").keys() == {"a/x"}
    with pytest.raises(ReceiptError, match="nothing under"):
        scope.next("typo")


@posix_only
def test_held_text_is_not_done_and_is_offered_again_when_its_reader_dies(tmp_path):
    scope = scanned(tmp_path, {"a.txt": "only"})
    hold = f"""
from scope_receipt import ScopeReceipt
ScopeReceipt({str(scope.state)!r}).offer_next()
print(flush=True)
input()
"""
    command = [sys.executable, "-c", hold]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        batch = scope.next()
        holder.kill()
    assert batch.parts == ()
    assert not batch.done
    assert read_all(scope) == {"a.txt": "only"}


def test_another_programs_lines_count_only_where_they_match(tmp_path):
    scope = scanned(tmp_path, {"a.txt": "\ufeffone\r\ntwo\r\nthree\r\nfour\r\n"})
    shown = {1: "\ufeffone\r", 2: "tw", 3: "three", 4: "other", 5: ""}
    Reading(scope.state).record_shown(tmp_path / "room/a.txt", shown)
    assert missing(scope, "a.txt") == [(2, 2), (4, 4)]
    assert row(scope, "a.txt").channels == ("hook",)
