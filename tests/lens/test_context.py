import hashlib
import json
import time

import pytest

from failure_lens import FailureLens, ReceiptError
from failure_lens.context import reader
from tests.support import cli, eventually, policy, write

FILES = {
    "shop/tax.py": "RATES = {'DE': 19}\n\n\ndef vat_rate(country):\n    return RATES[country]\n",
    "shop/cart.py": (
        "from shop.tax import vat_rate\n\n\nclass Cart:\n    def gross_total(self, net, country):\n"
        "        return net * (100 + vat_rate(country))\n\n    def clear(self):\n        self.items = []\n"
    ),
    "web/basket.ts": "export function renderBadge(count: number) {\n  return `${count} Artikel 购物车`;\n}\n",
    "broken.py": "def unfinished_refund(:\n",
    "tests/test_cart.py": "from shop.cart import Cart\n\n\ndef test_gross_total():\n    Cart().gross_total(1, 'PT')\n",
}


@pytest.fixture
def lens(tmp_path):
    return FailureLens(write(tmp_path, FILES))


def symbols(answer):
    return [(fragment.path, fragment.symbol) for fragment in answer.fragments]


@pytest.mark.parametrize(
    ("task", "best"),
    [
        ("the gross total is wrong", ("shop/cart.py", "Cart.gross_total")),
        ("badge does not render", ("web/basket.ts", "<module>")),
        ("购物车", ("web/basket.ts", "<module>")),
        ("unfinished refund", ("broken.py", "<module>")),
        (
            'crash\n  File "/srv/x/shop/tax.py", line 5, in vat_rate\nKeyError',
            ("shop/tax.py", "vat_rate"),
        ),
        ('clear NEAR(a b) OR "items* ^x:', ("shop/cart.py", "Cart.clear")),
    ],
)
def test_the_best_fragment_comes_first(lens, task, best):
    assert symbols(lens.context(task))[0] == best


def test_what_the_best_hit_calls_comes_along(lens):
    assert ("shop/tax.py", "vat_rate") in symbols(lens.context("gross_total"))


def test_an_edit_shows_at_once_and_only_it_is_parsed_again(lens, monkeypatch):
    lens.context("total")
    parsed, parse = [], reader.parse
    monkeypatch.setattr(
        reader, "parse", lambda root, path, digest: parsed.append(path) or parse(root, path, digest)
    )
    write(lens.root, {"shop/tax.py": "def customs_duty():\n    pass\n"})
    assert symbols(lens.context("customs duty")) == [("shop/tax.py", "customs_duty")]
    assert parsed == ["shop/tax.py"]


def test_a_failed_run_leads_to_its_code(lens):
    write(
        lens.root,
        {
            "failure-lens.toml": policy(
                tests={"argv": ["{python}", "-m", "pytest", "-p", "no:xdist"]}
            )
        },
    )
    lens.run()
    assert symbols(lens.context(run_id="latest"))[:3] == [
        ("shop/tax.py", "vat_rate"),
        ("shop/cart.py", "Cart.gross_total"),
        ("tests/test_cart.py", "test_gross_total"),
    ]


@pytest.mark.parametrize("budget", [2000, 5000])
def test_the_whole_answer_fits_and_is_faithful(lens, budget):
    source = "def é_ledger():\n" + "".join(f"    ledger_{n} = 'é'\n" for n in range(400))
    write(lens.root, {"long.py": source + "\n\ndef ledger_two():\n    pass\n"})
    output = cli(
        "failure-lens", "context", "ledger", "--budget-bytes", budget, cwd=lens.root
    ).stdout.strip()
    answer = json.loads(output)
    assert answer["serialized_bytes"] == len(output) <= budget
    for number, fragment in enumerate(answer["fragments"]):
        data = (lens.root / fragment["path"]).read_bytes()
        assert (
            fragment["text"].split("\n")
            == data.decode().split("\n")[fragment["start_line"] - 1 : fragment["end_line"]]
        )
        assert fragment["file_digest"] == hashlib.sha256(data).hexdigest()
        assert fragment["fragment_truncated"] == (fragment["symbol"] == "é_ledger" and number == 0)


def test_secrets_are_neither_returned_nor_indexed(lens):
    token = "ghp_" + "aB3" * 12
    write(
        lens.root,
        {"deploy.py": f"def deploy():\n    push('{token}')\n", ".env.local": "deploy=hush-hush"},
    )
    assert [fragment.text for fragment in lens.context("deploy").fragments] == [
        "def deploy():\n    push('[REDACTED]')"
    ]
    assert token.encode() not in (lens.root / ".failure-lens/context.sqlite3").read_bytes()


def test_a_slow_first_index_goes_on_in_the_background(lens, monkeypatch):
    parse, allowed = reader.parse, []
    monkeypatch.setattr(
        reader, "parse", lambda *arguments: eventually(lambda: allowed) and parse(*arguments)
    )
    early = lens.context("total", deadline=time.monotonic())
    assert (early.coverage.index_complete, "in the background" in early.limits[1]) == (False, True)
    allowed.append(True)
    assert lens.context("total", deadline=time.monotonic() + 60).coverage.index_complete


def test_a_damaged_index_is_rebuilt(lens):
    before = lens.context("total")
    write(lens.root, {".failure-lens/context.sqlite3": "garbage" * 999})
    assert lens.context("total") == before


@pytest.mark.parametrize(
    ("task", "cause"), [("?!", "no word"), (None, "no task"), ("a " * 10_001, "20,000")], ids="abc"
)
def test_an_unusable_task_is_refused(lens, task, cause):
    with pytest.raises(ReceiptError, match=cause):
        lens.context(task)
