import json
import re
from html import unescape

import pytest

from evidence_ledger import Ledger
from failure_lens import FailureLens
from scope_receipt import ScopeReceipt
from tests.browser import browse, needs_chromium
from tests.support import cli, policy, posix_only, write

HOSTILE = (
    '</pre><script>document.title="owned"</script><img src=x onerror=alert(1)> ``` @all '
    + "w" * 300
)
# Added to a copy of the page, without its policy, so that only escaping stands between the text and the browser.
PROBE = """<script>document.title = JSON.stringify({
  strangers: document.querySelectorAll("img, script").length - 1,
  overflows: document.documentElement.scrollWidth > innerWidth,
  background: getComputedStyle(document.body).backgroundColor,
  order: [...document.querySelectorAll("h1, h2")].map(heading => heading.innerText.split(/[ :]/)[0]),
  strip: [...document.querySelectorAll(".strip i")].map(part => part.className),
  text: document.body.innerText })</script>"""


@pytest.fixture
def hostile(root, tmp_path):
    write(
        root,
        {
            "failure-lens.toml": policy(a=f"raise ValueError({HOSTILE!r})"),
            "room/<img src=x>.md": "1\n2\n3\n",
        },
    )
    FailureLens(root).run()
    scope = ScopeReceipt(root / ".scopereceipt")
    scope.scan(root / "room")
    scope.read("<img src=x>.md", 2, 2)
    Ledger(tmp_path / "ledger.db", project=root).add("fact", HOSTILE, cite=["file:calc.py"])
    return root


@posix_only
@needs_chromium
@pytest.mark.parametrize(
    ("flags", "background"),
    [
        ([], "rgb(246, 247, 249)"),
        (["--blink-settings=preferredColorScheme=0", "--window-size=360,700"], "rgb(13, 17, 23)"),
    ],
    ids=["light", "dark and narrow"],
)
def test_hostile_text_stays_text_in_a_browser(hostile, tmp_path, flags, background):
    assert cli("umbrella", "report", "--html", ".umbrella/report.html", cwd=hostile).stderr == ""
    page = (hostile / ".umbrella/report.html").read_text()
    assert "default-src 'none'" in page
    probed = (
        write(tmp_path, {"probe.html": re.sub("<meta http-equiv.*", "", page) + PROBE})
        / "probe.html"
    )
    seen = json.loads(
        unescape(re.search("<title>(.*)</title>", browse(probed, "--dump-dom", *flags))[1])
    )
    assert HOSTILE in seen.pop("text")
    assert seen == {
        "strangers": 0,
        "overflows": False,
        "background": background,
        "order": ["FAIL", "Checks", "Documents", "Ledger"],
        "strip": ["unread", "read", "unread"],
    }


@posix_only
def test_the_comment_keeps_hostile_text_in_its_place(hostile):
    comment = cli("umbrella", "report", "--format", "md", cwd=hostile).stdout
    outside, inside, _ = comment.split("````")
    assert not re.search(r"(?<!\\)<|@all", outside)
    assert "<script>" in inside


def test_a_page_that_would_make_checks_stale_is_pointed_out(root):
    assert "stale" in cli("umbrella", "report", "--html", "report.html", cwd=root).stderr


def test_the_demo_tells_its_story_and_cleans_up(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    story = cli(
        "umbrella", "demo", "--html", "kept.html", cwd=tmp_path, env={"TMPDIR": str(scratch)}
    ).stdout
    beats = [
        "AssertionError: 8 != 13",
        "passed, fresh",
        "check_stale",
        "unread",
        '"block"',
        "PASS: no findings",
    ]
    assert sorted(beats, key=story.index) == beats
    assert "check_stale" in (tmp_path / "kept.html").read_text()
    assert not [*scratch.iterdir(), *tmp_path.glob("*.db")]
