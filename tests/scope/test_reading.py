import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from receipt_core.budget import json_size
from scope_receipt import Changed, ReceiptError, ScopeReceipt, limits
from scope_receipt.formats import plain
from scope_receipt.integration import Reading
from scope_receipt.render.text import report_markdown
from tests.scope.documents import pdf, picture, read_all, scanned, zipped
from tests.support import Server, ToolFailed, cli, cli_json, eventually, posix_only, program, write


def lines(count, word="line"):
    return "".join(f"{word} {number}\n" for number in range(1, count + 1))


def missing(scope):
    return {file.path: list(file.missing_ranges) for file in scope.report().files}


def test_the_contracts_commands(tmp_path):
    write(
        tmp_path, {"room/a.txt": lines(100), "room/empty.txt": "", "room/b.pdf": pdf("one", "two")}
    )

    def run(*words, code=0):
        return cli("scopereceipt", *words, cwd=tmp_path, code=code).stdout

    assert "a.txt\ttext\t100 lines" in run("scan", "room")
    assert run("read", "a.txt") == lines(80)
    assert run("read", "b.pdf", "--start", 2, "--end", 9) == "--- Page 2 ---\ntwo\n"
    for words in (
        ["a.txt", "--start", 101],
        ["a.txt", "--start", 5, "--end", 4],
        ["empty.txt"],
        ["../a.txt"],
    ):
        run("read", *words, code=2)
    report = json.loads(run("report", "--format", "json", "--strict", code=1))
    assert [file["missing_ranges"] for file in report["files"]] == [[[81, 100]], [[1, 1]], []]
    assert (report["covered_units"], report["total_units"], report["channels"]) == (
        81,
        102,
        ["cli"],
    )
    assert cli_json("scope-receipt", "next", cwd=tmp_path)["done"]
    assert run("report", "--strict").startswith("COMPLETE: 3 of 3 files")


texts = st.text(st.sampled_from('ab \n\né語😀"\\\t'), max_size=30).map(lambda text: text * 30)


@settings(max_examples=25)
@given(
    st.lists(texts, min_size=1, max_size=3),
    st.integers(500, 1500),
    st.randoms(use_true_random=False),
)
def test_complete_only_when_every_character_was_emitted(contents, budget, chance):
    files = {f"{number}.txt": text for number, text in enumerate(contents)}
    with tempfile.TemporaryDirectory() as folder:
        scope, arrived, done = scanned(Path(folder), files), dict.fromkeys(files, ""), False
        while not done:
            lost = scope.offer_next(max_bytes=chance.randint(500, 900))
            if chance.random() < 0.5:  # as when the cancel comes after the flush
                lost.commit("mcp")
            lost.undo()
            batch = scope.next(max_bytes=budget)
            assert json_size(batch.to_dict()) <= budget
            for part in batch.parts:
                arrived[part.path] += part.text
            done = batch.done
            assert (scope.report().status == "COMPLETE") == (arrived == files)
        assert arrived == files


def test_a_cut_read_says_where_and_counts_only_whole_units(tmp_path):
    text = "short\n" + "é" * 3000 + "\nend\n"
    scope = scanned(tmp_path, {"a.txt": text})
    passage = scope.read("a.txt", max_bytes=2000)
    assert (passage.observed_units, passage.note) == (
        (1,),
        "Cut before line 2: go on with offset 2.",
    )
    arrived = passage.text
    while passage.next_offset:
        assert missing(scope)["a.txt"] == [(2, 3)]
        passage = scope.read("a.txt", offset=passage.next_offset, max_bytes=2000)
        assert json_size(passage.to_dict()) <= 2000
        arrived += passage.text
    assert (arrived, scope.report().status) == (text, "COMPLETE")


def test_a_file_of_many_blocks_is_read_from_any_line(tmp_path, monkeypatch):
    monkeypatch.setattr(plain, "BLOCK", 64)
    text = lines(60, "é語") + "x" * 700 + "\n"
    scope = scanned(tmp_path, {"a.log": text.replace("\n", "\r\n").encode("utf-16")})
    assert scope.read("a.log", 41, 42).text == "é語 41\né語 42\n"
    assert read_all(scope, max_bytes=500)["a.log"] == text.replace("é語 41\né語 42\n", "")


def test_a_change_loses_coverage_and_waiver_and_a_rescan_keeps_the_rest(tmp_path):
    scope = scanned(tmp_path, {"a.txt": "one", "b.txt": "two", "c.txt": "three", "d.txt": "four"})
    scope.waive("c.txt", "not needed")
    assert read_all(scope).keys() == {"a.txt", "b.txt", "d.txt"}
    before = (tmp_path / "room/a.txt").stat()
    room = write(tmp_path / "room", {"a.txt": "uno", "c.txt": "tres", "new.txt": "new"})
    os.utime(room / "a.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    (room / "d.txt").unlink()
    report = scope.report()
    assert [file.path for file in report.files if file.changed] == ["a.txt", "c.txt", "d.txt"]
    assert (report.added_files, report.removed_files, report.waived) == (
        ("new.txt",),
        ("d.txt",),
        (),
    )
    with pytest.raises(Changed):
        scope.read("a.txt")
    scope.scan(room)
    assert read_all(scope).keys() == {"a.txt", "c.txt", "new.txt"}
    scope.scan(room, fresh=True)
    assert (scope.report().covered_units, scope.report().first_read_at) == (0, None)


def test_a_zip_as_the_source_has_no_prefix_and_is_compared_by_member(tmp_path):
    scope = ScopeReceipt(tmp_path / "state")
    scope.scan(write(tmp_path, {"a.zip": zipped({"a": "1", "b": "2"})}) / "a.zip")
    assert read_all(scope) == {"a": "1", "b": "2"}
    write(tmp_path, {"a.zip": zipped({"a": "1", "c": "3"})})
    report = scope.report()
    assert (report.added_files, report.removed_files, report.covered_files) == (("c",), ("b",), 1)


def test_parallel_readers_get_different_text_even_across_a_rescan(tmp_path):
    scope = scanned(tmp_path, {f"{name}.txt": lines(300, name) for name in "abcd"})
    with ThreadPoolExecutor(5) as pool:
        readers = [
            pool.submit(read_all, ScopeReceipt(scope.state), max_bytes=600) for _ in range(4)
        ]
        pool.submit(scope.scan, tmp_path / "room").result()
    arrived = [
        line
        for reader in readers
        for text in reader.result().values()
        for line in text.splitlines()
    ]
    assert len(arrived) == len(set(arrived)) == 1200
    assert scope.report().status == "COMPLETE"


def test_under_gives_whole_documents(tmp_path):
    scope = scanned(tmp_path, {"a/x": "1", "a/y.zip": zipped({"z": "2"}), "ab": "3"})
    assert read_all(scope, under="a/y.zip").keys() == {"a/y.zip!/z"}
    assert read_all(scope, under="./a/").keys() == {"a/x"}
    with pytest.raises(ReceiptError, match="nothing under"):
        scope.next("typo")


@posix_only
def test_held_text_is_not_done_and_is_offered_again_when_its_reader_dies(tmp_path):
    scope = scanned(tmp_path, {"a.txt": "only"})
    code = f"import scope_receipt as s; s.ScopeReceipt({str(scope.state)!r}).offer_next(); print(flush=True); input()"
    with subprocess.Popen(
        [sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        holder.stdout.readline()
        assert (scope.next().parts, scope.next().done) == ((), False)
        holder.kill()
    assert read_all(scope) == {"a.txt": "only"}


@posix_only
@pytest.mark.parametrize("words", [["next"], ["read", "a.txt"]])
def test_a_closed_pipe_or_the_null_device_earns_nothing(tmp_path, words):
    scope = scanned(tmp_path, {"a.txt": "only"})
    reading, writing = os.pipe()
    os.close(reading)
    for stdout in (writing, subprocess.DEVNULL):
        done = subprocess.run(
            [program("scope-receipt"), "--state", scope.state, *words], stdout=stdout, stderr=-1
        )
        assert (done.returncode, done.stderr.count(b"\n")) == (2, 1)
    os.close(writing)
    assert scope.report().covered_units == 0
    assert read_all(scope) == {"a.txt": "only"}


def test_the_server_credits_after_the_flush_and_revokes_on_a_cancel(tmp_path):
    scope = scanned(tmp_path, {"a.txt": lines(3), "b.png": picture()}, ocr=False)
    with Server("scopereceipt-mcp", "--state", scope.state) as server:
        assert server.call("scope_read", path="a.txt", end=1)["observed_units"] == [1]
        assert server.call("scope_report")["covered_units"] == 1
        server.call("scope_next")
        server.cancel(server.last_id)
        eventually(lambda: missing(scope)["a.txt"] == [(2, 3)])
        assert server.call("scope_next")["parts"] == [
            {"path": "a.txt", "start": 2, "end": 3, "text": "line 2\nline 3\n"}
        ]
        view = server.request("tools/call", name="scope_view", arguments={"path": "b.png"})
        assert [block["type"] for block in view["content"]] == ["text", "image"]
        assert server.call("scope_report")["status"] == "COMPLETE"


@posix_only
def test_a_reply_into_a_closed_pipe_earns_nothing(tmp_path):
    scope = scanned(tmp_path, {"a.txt": "only"})
    with Server("scope-receipt", "--state", scope.state, "serve") as server:
        server.process.stdout.close()
        server.start("tools/call", name="scope_next", arguments={})
        eventually(lambda: Reading(scope.state).activity().reads)
    assert scope.report().covered_units == 0


def test_the_server_pages_follows_a_rescan_and_refuses_a_narrower_scope(tmp_path):
    scope = scanned(tmp_path, {f"{number:03}.txt": "x" for number in range(150)})
    with Server("scope-receipt", "--state", scope.state, "serve") as server:
        scope.scan(write(tmp_path / "room", {"new.txt": "x"}))
        for tool in ("scope_inventory", "scope_report"):
            paths, offset = [], 0
            while offset is not None:
                result = server.call(tool, offset=offset)
                paths, offset = (
                    paths + [file["path"] for file in result["files"]],
                    result.get("next_offset"),
                )
            assert len(set(paths)) == 151
        assert server.largest_result <= 8000
        scope.scan(tmp_path / "room", exclude=["0*"])
        with pytest.raises(ToolFailed, match="Restart"):
            server.call("scope_next")


@posix_only
def test_the_text_report_is_short_and_names_stay_text(tmp_path):
    files = {"\x1b[2J\nCOMPLETE | <b>": "x"} | {f"f{number}": "x" for number in range(400)}
    scope = scanned(tmp_path, files)
    (tmp_path / "room/link").symlink_to("f1")
    text = report_markdown(scope.report())
    assert text.startswith("INCOMPLETE")
    assert (len(text) < 3000, "\x1b" in text, "\nCOMPLETE" in text, "<b>" in text) == (
        True,
        False,
        False,
        False,
    )
    assert "Skipped: link (link)" in text


def test_a_bad_scan_or_state_is_named_and_loses_nothing(tmp_path, monkeypatch):
    scope = scanned(tmp_path, {"a": "1", "b": "2"})
    read_all(scope)
    (tmp_path / "empty").mkdir()
    monkeypatch.setattr(limits, "FILES", 1)
    for source, cause in (
        ("missing", "no file or folder"),
        ("empty", "holds no files"),
        ("room", "limit of a scan"),
    ):
        with pytest.raises(ReceiptError, match=cause):
            scope.scan(tmp_path / source)
    monkeypatch.undo()
    assert scope.report().status == "COMPLETE"
    assert "holds no scan" in cli("scope-receipt", "serve", cwd=tmp_path, code=2).stderr
    write(tmp_path, {".scopereceipt/manifest.json": "{}"})
    assert "Scan again" in cli("scope-receipt", "report", cwd=tmp_path, code=2).stderr
