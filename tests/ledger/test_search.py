"""Finding words, by a scan in a small ledger and through the vocabulary in a large one."""

import pytest

from evidence_ledger.storage.search import BLOCK, LARGE_LEDGER
from tests.ledger.conftest import ids, sql

# Ids with gaps make a ledger count as large, without the time that it takes to fill one.
FILLER = f"""
    WITH RECURSIVE n(id) AS (
        SELECT {BLOCK} UNION ALL SELECT id + {BLOCK} FROM n WHERE id < {LARGE_LEDGER}
    )
    INSERT INTO entries (id, type, content) SELECT id, 'unknown', 'filler' FROM n
"""


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize(
    ("query", "expected"),
    [("接池 100%", [1]), ("über", [2, 3]), ("r_p", [2]), ("%", [1]), ("' OR 1", [])],
)
def test_every_word_is_a_substring_in_any_case(ledger, is_large, query, expected):
    ledger.add("hypothesis", "连接池 exhausted at 100%", session="a")
    ledger.add("hypothesis", "ÜBER_pool.size", session="b")
    ledger.add("hypothesis", "über 1000 pools", session="b")
    if is_large:
        sql(ledger, FILLER)
    assert ids(ledger.search(query)) == expected


@pytest.fixture
def large(ledger):
    ledger.add("hypothesis", "the cache")
    ledger.add("unknown", "which rate?")
    sql(ledger, FILLER)
    assert len(ledger.search("filler")) == LARGE_LEDGER // BLOCK
    assert sql(ledger, "SELECT words FROM receipts_vocabulary WHERE block = 1") == [("filler",)]
    return ledger


def test_what_the_npm_program_writes_later_is_found(large):
    sql(large, "INSERT INTO entries (type, content) VALUES ('fact', 'a needle')")
    rejection = "type = 'rejected', content = content || ' [rejected: needless]'"
    sql(large, f"UPDATE entries SET {rejection} WHERE id = 1")
    assert sorted(ids(large.search("needle"))) == [1, LARGE_LEDGER + 1]


def test_a_later_answer_and_its_question_are_found(large):
    large.confirm(2, "nineteen", source="docs")
    assert ids(large.search("nineteen rate docs")) == [2]


def test_what_an_import_adds_to_an_old_entry_is_found(large):
    large.import_({"hypotheses": [{"content": "the cache", "source": "profiler"}]})
    assert ids(large.search("profiler")) == [1]


def test_deleting_entries_forgets_their_words(large):
    large.clear("default")
    assert sql(large, "SELECT name FROM sqlite_master WHERE name = 'receipts_vocabulary'") == []
