"""A ledger that has grown large."""

import sqlite3
from contextlib import closing

from evidence_ledger import Ledger
from tests.benchmarks.measure import command, ratio, seconds

FILL = """
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
INSERT INTO entries (type, content, source, session)
SELECT 'fact', 'Request ' || i || ' timed out while the pool was busy', 'the server log', 'session ' || (i / 20) FROM n
"""


def figures(folder, scale):
    count, paths = 100_000 * scale, (folder / "large.db", folder / "empty.db")
    for path in paths:
        Ledger(path).add("fact", "a needle", source="here", session="small")
    with closing(sqlite3.connect(paths[0])) as connection, connection:
        connection.execute(FILL, [count])
    for words in (
        ["fact", "more", "-s", "here"],
        ["search", "needle"],
        ["show", "--session", "small"],
    ):
        taken = seconds(*(command("evidence-ledger", "--db", path, *words) for path in paths))
        yield ratio(f"{words[0]}, {count:,} entries / an empty ledger", *taken, 2)
