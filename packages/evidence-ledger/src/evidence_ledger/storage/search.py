"""The SQL that finds words in entries, and the vocabulary that spares a large ledger a whole scan.

The npm program knows nothing of our tables, so no index of ours can follow its writes. The
vocabulary need not: it lists the words of each finished block of ids, and only rules blocks out.
Later entries are always scanned, and so are those that either program may have reworded.
"""

import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

from evidence_ledger.storage.schema import table_definition
from receipt_core.budget import to_json

LARGE_LEDGER = 100_000  # entries, below which a scan costs less than starting the command
BLOCK = 1000  # ids
_BLOCKS_AT_ONCE = 100  # other writers wait meanwhile


class Condition(NamedTuple):
    """Part of a WHERE clause, with the values of its placeholders."""

    sql: str
    values: Sequence[object] = ()


def all_of(conditions: Sequence[Condition]) -> Condition:
    """Join conditions with AND. Every row meets an empty list."""
    return _join(" AND ", conditions or [Condition("1")])


def any_of(conditions: Sequence[Condition]) -> Condition:
    """Join conditions with OR."""
    return _join(" OR ", conditions)


def _join(operator: str, conditions: Sequence[Condition]) -> Condition:
    values: list[object] = []
    for condition in conditions:
        values += condition.values
    return Condition(operator.join(f"({condition.sql})" for condition in conditions), values)


def entries_with(words: Sequence[str]) -> Condition:
    """Select the entries whose text, source or earlier text holds every word."""
    conditions = []
    for word in sorted(words, key=len, reverse=True):  # the longest is likely the rarest
        earlier = _contains("text", word)
        in_history = f"id IN (SELECT entry FROM receipts_history WHERE {earlier.sql})"
        places = [_contains("content", word), _contains("source", word)]
        conditions.append(any_of([*places, Condition(in_history, earlier.values)]))
    return all_of(conditions)


def _contains(column: str, word: str) -> Condition:
    """Select the rows whose column holds the word in any letter case."""
    cased = [letter for letter in word if not letter.isascii() and len(_cases(letter)) > 1]
    if not cased:
        escaped = word.replace("\\", "\\\\").replace("%", "\\%").replace("_", "\\_")
        return Condition(f"{column} LIKE ? ESCAPE '\\'", [f"%{escaped}%"])
    # LIKE folds ASCII alone. GLOB can spell out both cases but is slow, so one letter goes first.
    has_letter = [Condition(f"{column} GLOB ?", [f"*{form}*"]) for form in _cases(cased[0])]
    pattern = "".join(map(_glob_for, word))
    return all_of([any_of(has_letter), Condition(f"{column} GLOB ?", [f"*{pattern}*"])])


def _cases(letter: str) -> set[str]:
    return {form for form in (letter, letter.lower(), letter.upper()) if len(form) == 1}


def _glob_for(letter: str) -> str:
    forms = _cases(letter)
    if len(forms) > 1 or letter in "*?[":
        return f"[{''.join(forms)}]"
    return letter


def candidates(connection: sqlite3.Connection, words: Sequence[str]) -> Condition:
    """Select the entries that the vocabulary does not rule out."""
    listed = _listed_blocks(connection)
    if not listed:
        return Condition("1")
    has_words = all_of([_contains("words", word) for word in words])
    query = f"SELECT block FROM receipts_vocabulary WHERE {has_words.sql}"
    blocks = [block for (block,) in connection.execute(query, has_words.values)]
    if len(blocks) > listed // 4:
        return Condition("1")  # gathering so many ids costs more than a scan
    return Condition(
        f"""id IN (
            SELECT entries.id FROM json_each(?) CROSS JOIN entries
            WHERE entries.id >= value * {BLOCK} AND entries.id < (value + 1) * {BLOCK}
            UNION ALL SELECT id FROM entries WHERE id >= ?
            UNION ALL SELECT id FROM entries WHERE type = 'rejected'
            UNION ALL SELECT entry FROM receipts_history
        )""",
        [to_json(blocks), _first_unlisted_id(connection)],
    )


def unlisted_blocks(connection: sqlite3.Connection) -> list[int]:
    """Return the next finished blocks whose words are to be listed. A small ledger has none."""
    (last_id,) = connection.execute("SELECT coalesce(max(id), 0) FROM entries").fetchone()
    if last_id < LARGE_LEDGER:
        return []
    query = (
        f"SELECT DISTINCT id / {BLOCK} FROM entries WHERE id >= ? AND id < ? ORDER BY id LIMIT ?"
    )
    bounds = [_first_unlisted_id(connection), last_id - last_id % BLOCK, _BLOCKS_AT_ONCE]
    return [block for (block,) in connection.execute(query, bounds)]


def list_words(connection: sqlite3.Connection) -> None:
    """Add the next unlisted blocks to the vocabulary."""
    # It is a cache, so it is no part of the versioned schema, and earlier releases pass it by.
    connection.execute(
        "CREATE TABLE IF NOT EXISTS receipts_vocabulary (block INTEGER PRIMARY KEY, words TEXT)"
    )
    query = """
        SELECT group_concat(content || ' ' || coalesce(source, ''), ' ')
        FROM entries WHERE id >= ? AND id < ?
    """
    for block in unlisted_blocks(connection):
        (text,) = connection.execute(query, [block * BLOCK, (block + 1) * BLOCK]).fetchone()
        words = set(text.replace("\0", " ").split())
        connection.execute(
            "INSERT INTO receipts_vocabulary VALUES (?, ?)", [block, " ".join(words)]
        )


def forget_words(connection: sqlite3.Connection) -> None:
    """Drop the vocabulary, so that it keeps no word of a deleted entry."""
    connection.execute("DROP TABLE IF EXISTS receipts_vocabulary")


def _listed_blocks(connection: sqlite3.Connection) -> int:
    if not table_definition(connection, "receipts_vocabulary"):
        return 0
    return int(connection.execute("SELECT count(*) FROM receipts_vocabulary").fetchone()[0])


def _first_unlisted_id(connection: sqlite3.Connection) -> int:
    if not _listed_blocks(connection):
        return 0
    (last_block,) = connection.execute("SELECT max(block) FROM receipts_vocabulary").fetchone()
    return int(last_block + 1) * BLOCK
