import sqlite3
import stat
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from receipt_core import Citation, ReceiptError, db, ranges
from receipt_core.budget import clip, encode, json_size, page
from receipt_core.text import decode_settings, markdown, one_line
from tests.support import posix_only

spans = st.lists(
    st.tuples(st.integers(1, 40), st.integers(0, 6)).map(lambda pair: (pair[0], sum(pair)))
)


def units(some):
    return {unit for first, last in some for unit in range(first, last + 1)}


@given(spans, st.integers(1, 20), st.integers(20, 50))
def test_ranges_behave_as_sets(some, first, last):
    merged = ranges.merge(some)
    assert units(merged) == units(some)
    assert all(a[1] + 1 < b[0] for a, b in pairwise(merged))
    assert units(ranges.missing(some, (first, last))) == units([(first, last)]) - units(some)
    assert ranges.count(some) == len(units(some))


@given(st.text(), st.integers(0, 40))
def test_a_clip_fits_and_never_splits_a_character(text, limit):
    clipped = clip(text, limit)
    assert len(encode(clipped)) <= limit
    assert clipped == text or text.startswith(clipped.removesuffix("…"))


@given(st.lists(st.text(max_size=5)), st.integers(70, 200))
def test_pages_fit_and_together_hold_everything(items, limit):
    offset, seen = 0, []
    while offset is not None:
        result = page(items, offset, limit, lambda some: {"items": list(some)})
        assert json_size(result) <= limit
        seen += result["items"]
        offset = result.get("next_offset")
    assert seen == items


@given(st.text("filerun:#-L019/ .\0é", max_size=20))
def test_a_citation_is_parsed_or_refused(ref):
    try:
        citation = Citation.parse(f"file:{ref}")
    except ReceiptError:
        return
    assert citation.target
    assert not citation.lines or 1 <= citation.lines[0] <= citation.lines[1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_settings_decode_as_editors_save_them(encoding):
    assert decode_settings("é = 1\r\n".encode(encoding), "x") == "é = 1\n"


def test_undecodable_settings_name_their_line():
    with pytest.raises(ReceiptError, match="x, line 2"):
        decode_settings("a\né".encode("cp1252"), "x")


def test_text_cannot_steer_a_terminal_or_forge_markdown():
    assert one_line("a\x1b[2J\nb\u202e") == "a\\x1b[2J\\nb\\u202e"
    assert markdown("# [a](b) | <i> snake_case") == "\\# \\[a\\](b) \\| \\<i\\> snake_case"


ONE, TWO = ["CREATE TABLE t (a)"], ["ALTER TABLE t ADD b"]


def test_an_older_store_is_migrated_and_a_newer_one_refused(tmp_path):
    with db.Database(tmp_path / "s/db", [ONE]).write() as connection:
        connection.execute("INSERT INTO t VALUES (1)")
    with db.Database(tmp_path / "s/db", [ONE, TWO]).read() as connection:
        assert tuple(connection.execute("SELECT * FROM t").fetchone()) == (1, None)
    with (
        pytest.raises(ReceiptError, match="newer release"),
        db.Database(tmp_path / "s/db", [ONE]).read(),
    ):
        pass


@posix_only
def test_state_is_private_and_ignored(tmp_path):
    with db.Database(tmp_path / "s/db", [ONE]).read():
        modes = [stat.S_IMODE(path.stat().st_mode) for path in (tmp_path / "s", tmp_path / "s/db")]
    assert modes == [0o700, 0o600]
    assert (tmp_path / "s/.gitignore").read_text() == "*\n"


def test_a_locked_store_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(db, "BUSY_SECONDS", 0.05)
    store = db.Database(tmp_path / "db", [ONE])
    with store.write(), pytest.raises(ReceiptError, match="is locked"), store.write():
        pass


def test_a_failed_write_changes_nothing(tmp_path):
    store = db.Database(tmp_path / "db", [ONE])

    def fail_halfway():
        with store.write() as connection:
            connection.execute("INSERT INTO t VALUES (1)")
            raise sqlite3.OperationalError("out of luck")

    with pytest.raises(ReceiptError, match="out of luck"):
        fail_halfway()
    with store.read() as connection:
        assert not connection.execute("SELECT * FROM t").fetchall()
