import json

import pytest

from evidence_ledger import Ledger, NotEarned, ReceiptError
from tests.ledger.conftest import CODE
from tests.support import Server, ToolFailed, cli, cli_json, git, repository, write


def test_the_contracts_commands(ledger, root):
    def run(*words, code=0):
        return cli("ledger", *words, cwd=root, code=code).stdout

    assert run("fact", "it is slow", "-s", "trace").startswith("  ✓ [#1] it is slow (trace) HIGH")
    assert run("hyp", "the cache", "-c", "low") == "  ? [#2] the cache LOW\n"
    run("unknown", "--session", "other", "--", "-why?")
    assert "the cache [rejected: measured]" in run("reject", 2, "-r", "measured")
    for words in (
        ["fact", "bare"],
        ["hyp", " "],
        ["hyp", "a", "stray"],
        ["reject", "2abc"],
        ["reject", 1],
        ["reject", 9],
    ):
        run(*words, code=2)
    assert run("sessions") == "default\nother\n"
    assert list(cli_json("ledger", "show")) == [
        "facts",
        "hypotheses",
        "rejected",
        "unknowns",
        "policyDecisions",
    ]
    assert len(cli_json("ledger", "list", "--session", "")["entries"]) == 3
    assert json.loads(run("export"))["facts"] == [
        {"content": "it is slow", "source": "trace", "confidence": "high"}
    ]
    assert json.loads(run("handoff", "--json"))["status"]["rejectedCount"] == 1
    assert "error" in json.loads(run("prune", "--older-than", "1w", "--json", code=2))
    assert json.loads(run("prune", "--older-than", "1d", "--json"))["deleted"] == 0
    run("clear")
    assert ledger.sessions() == ["other"]


@pytest.mark.parametrize(
    "ref", ["file:nope.py", "file:app.py#6-7", "file:../ledger.db", "run:latest/tests", "app.py"]
)
def test_a_citation_of_nothing_is_refused_and_nothing_is_written(ledger, ref):
    ledger.sessions()
    with pytest.raises(ReceiptError):
        ledger.add("fact", "x", cite=["file:app.py", ref])
    assert ledger.entries() == []


@pytest.mark.parametrize(
    ("text", "freshness", "note"),
    [
        (CODE.replace("\n", "\r\n"), "fresh", "unchanged"),
        (CODE.replace("import os", "import sys"), "fresh", "unchanged"),
        ("# one\n# two\n" + CODE, "fresh", "moved to app.py#7-8"),
        (CODE.replace("net * rate", "net + rate"), "stale", "return net * rate"),
        (
            CODE.replace("net * rate", "0") + "\n\ndef other(net):\n" + CODE.split(":\n")[1],
            "stale",
            "edited",
        ),
        (None, "stale", "deleted"),
    ],
    ids=["line ends", "other lines", "moved", "edited", "edited with a copy elsewhere", "deleted"],
)
def test_cited_lines_are_followed_from_any_folder(ledger, root, tmp_path, text, freshness, note):
    ledger.add("fact", "the rate multiplies", cite=["file:app.py#5-6"])
    write(root, {"app.py": text}) if text else (root / "app.py").unlink()
    [cited] = Ledger(ledger.path, project=tmp_path).get(1).to_dict()["citations"]
    assert cited["freshness"] == freshness
    assert note in cited["note"]


def test_a_removed_worktree_falls_back_to_the_main_one(ledger, root, tmp_path):
    git(root, "worktree", "add", tmp_path / "side")
    ledger.in_worktree(tmp_path / "side").add("fact", "x", cite=["file:app.py#4"])
    git(root, "worktree", "remove", tmp_path / "side")
    assert ledger.get(1).freshness == "fresh"
    write(root, {"app.py": ""})
    assert ledger.get(1).freshness == "stale"


def test_stale_facts_come_first_and_uncited_ones_are_marked(ledger, root):
    ledger.add("fact", "hearsay", source="chat")
    ledger.add("fact", "checked", cite=["file:app.py"])
    write(root, {"app.py": ""})
    for text in (cli("ledger", "show").stdout, ledger.handoff().to_markdown()):
        assert (
            text.lower().index("stale facts")
            < text.index("checked")
            < text.index("hearsay")
            < text.index("uncited")
        )


def test_a_root_cause_must_be_earned(ledger, root, tmp_path):
    cause, rival = ledger.add("hypothesis", "the rate"), ledger.add("hypothesis", "rounding")
    hearsay = ledger.add("fact", "it is wrong", source="chat")
    stranger = Ledger(ledger.path, project=repository(tmp_path / "other", {"a": "x"}))
    stranger.add("hypothesis", "of another project")
    foreign = stranger.add("fact", "theirs", cite=["file:a"])
    with pytest.raises(NotEarned) as refusal:
        ledger.conclude(cause.id, [hearsay.id, foreign.id])
    assert [line.split()[:3] for line in refusal.value.missing] == [
        [f"#{foreign.id}", "is", "no"],
        ["No", "--because", "fact"],
        ["No", "rival", "hypothesis"],
        ["Other", "hypotheses", "are"],
    ]
    proof = ledger.add("fact", "it multiplies", cite=["file:app.py#6"])
    ledger.reject(rival.id, "exact in the trace")
    assert cli_json("ledger", "conclude", cause.id, "--because", proof.id, hearsay.id, cwd=root)[
        "rootCause"
    ]
    write(root, {"app.py": "fixed"})
    assert "changed since" in ledger.get(proof.id).citations[0].note
    assert (ledger.summary().stale_facts, ledger.unsettled()) == ((), [])


def test_confirm_and_supersede_keep_history(ledger):
    question = ledger.add("unknown", "which rate?")
    for text, source in ((None, "docs"), ("19%", None)):
        with pytest.raises(ReceiptError):
            ledger.confirm(question.id, text, source=source)
    answer = ledger.confirm(question.id, "19%", source="docs")
    newer = ledger.supersede(answer.id, "21%", cite=["file:app.py#5"])
    summary = ledger.summary()
    assert (summary.facts, summary.superseded[0].history[0].content) == ((newer,), "which rate?")


def test_repeating_a_dead_end_shows_its_reason(ledger):
    ledger.reject(
        ledger.add("hypothesis", "The Redis connection pool is exhausted").id, "3 of 50 in use"
    )
    assert (
        "3 of 50 in use"
        in cli("ledger", "hyp", "redis connection pool exhausted", cwd=ledger.project).stdout
    )
    assert ledger.add("hypothesis", "The DNS lookup is slow").repeats == ()


def test_search_takes_every_word_as_a_substring(ledger):
    for session, text in (
        ("a", "连接池 exhausted at 100%"),
        ("b", "ÜBER_pool.size"),
        ("b", "über 1000 pools"),
    ):
        ledger.add("hypothesis", text, session=session)
    found = {
        query: [entry.id for entry in ledger.search(query)]
        for query in ("接池 100%", "über", "r_p", "%", "' OR 1")
    }
    assert found == {"接池 100%": [1], "über": [2, 3], "r_p": [2], "%": [1], "' OR 1": []}


def test_entry_text_stays_text_and_secrets_are_not_stored(ledger):
    token = "ghp_" + "aB3" * 12
    ledger.add("hypothesis", f"x\n## Root cause\n\x1b[2J {token}")
    brief = ledger.handoff().to_markdown()
    assert (brief.count("\n## Root cause"), "\x1b" in brief + cli("ledger", "show").stdout) == (
        1,
        False,
    )
    assert token.encode() not in ledger.path.read_bytes()
    with pytest.raises(ReceiptError, match="64 KB"):
        ledger.add("hypothesis", "x" * 70_000)


def test_the_server_has_the_same_rules_and_pages(ledger, root):
    for number in range(40):
        ledger.add("unknown", f"{number} " + "long " * 100)
    ledger.add("unknown", "é" * 30_000)
    with Server("evidence-ledger", "serve", cwd=root) as server:
        for arguments in ({"type": "fact"}, {"type": "policy_decision"}, {"type": "rejected"}):
            with pytest.raises(ToolFailed):
                server.call("ledger_add", content="x", **arguments)
        ids, offset = [], 0
        while offset is not None:
            result = server.call("ledger_summary", offset=offset)
            ids, offset = (
                ids + [entry["id"] for entry in result["entries"]["unknowns"]],
                result.get("next_offset"),
            )
        assert ids == list(range(1, 42))
        assert server.call("ledger_status")["sessions"] == ["default"]
        assert server.largest_result <= 8000
