"""Choosing code for a task, within a budget."""

import hashlib
import json

import pytest

from failure_lens import ReceiptError
from tests.support import cli, write


@pytest.mark.parametrize(
    ("task", "path", "symbol"),
    [
        ("the gross total is wrong", "shop/cart.py", "Cart.gross_total"),
        ("badge does not render", "web/basket.ts", "renderBadge"),
        ("购物车", "web/basket.ts", "renderBadge"),
        ("unfinished refund", "broken.py", "<module>"),
        ('crash\n  File "/srv/shop/tax.py", line 5, in vat_rate\nError', "shop/tax.py", "vat_rate"),
        ('clear NEAR(a b) OR "items* ^x:', "shop/cart.py", "Cart.clear"),
    ],
)
def test_the_best_fragment_comes_first(lens, task, path, symbol):
    best = lens.context(task).fragments[0]
    assert best.path == path
    assert best.symbol == symbol


def test_what_the_best_hit_calls_comes_along(lens):
    fragments = lens.context("gross_total").fragments
    assert "vat_rate" in [fragment.symbol for fragment in fragments]


@pytest.mark.parametrize("budget", [2000, 5000])
def test_the_whole_answer_fits_and_is_faithful(lens, budget):
    long_function = "def é_ledger():\n" + "".join(f"    ledger_{n} = 'é'\n" for n in range(400))
    write(lens.root, {"long.py": long_function + "\n\ndef ledger_two():\n    pass\n"})

    done = cli("failure-lens", "context", "ledger", "--budget-bytes", budget, cwd=lens.root)

    output = done.stdout.strip()
    answer = json.loads(output)
    assert len(output) <= budget
    assert answer["serialized_bytes"] == len(output)
    assert answer["fragments"]
    for position, fragment in enumerate(answer["fragments"]):
        data = (lens.root / fragment["path"]).read_bytes()
        named_lines = data.decode().split("\n")[fragment["start_line"] - 1 : fragment["end_line"]]
        assert fragment["text"].split("\n") == named_lines
        assert fragment["file_digest"] == hashlib.sha256(data).hexdigest()
        is_long_and_first = fragment["symbol"] == "é_ledger" and position == 0
        assert fragment["fragment_truncated"] == is_long_and_first


def test_a_task_that_matches_nothing_says_so(lens):
    answer = lens.context("zeppelin")
    assert answer.fragments == ()
    assert answer.render().startswith("Nothing matches")


@pytest.mark.parametrize(
    ("task", "cause"),
    [("?!", "no word"), (None, "no task"), ("a " * 10_001, "20,000")],
    ids=["no words", "none", "too long"],
)
def test_an_unusable_task_is_refused(lens, task, cause):
    with pytest.raises(ReceiptError, match=cause):
        lens.context(task)
