import json
import sqlite3
from contextlib import closing

import pytest

from failure_lens import FailureLens, ReceiptError
from failure_lens.runs import retention
from failure_lens.views.run import as_json, as_text
from receipt_core.budget import json_size
from tests.support import (
    Server,
    ToolFailed,
    cli,
    cli_json,
    commit,
    git,
    policy,
    posix_only,
    repository,
    write,
)

FAIL = "raise KeyError(open('a.txt').read())"


def project(root, **checks):
    return FailureLens(write(root, {"failure-lens.toml": policy(**checks), "a.txt": "one"}))


def test_each_status_and_the_contracts_keys(tmp_path):
    slow = {"code": "import time; time.sleep(60)", "timeout_seconds": 1}
    project(
        tmp_path, good="print('fine')", bad=FAIL, slow=slow, absent={"argv": ["no-such-program"]}
    )
    assert "--execute" in cli("failure-lens", "run", cwd=tmp_path, code=2).stderr
    run = json.loads(cli("code-evidence", "--project", tmp_path, "run", "--execute", code=1).stdout)
    assert list(run)[:11] == [
        "schema_version",
        "found",
        "run_id",
        "state",
        "created_at",
        "freshness",
        "results",
        "comparison",
        "comparison_scope",
        "changed_files",
        "limits",
    ]
    assert [(r["check"], r["status"], r["exit_code"]) for r in run["results"]] == [
        ("good", "passed", 0),
        ("bad", "failed", 1),
        ("slow", "timeout", -9),
        ("absent", "launch_error", None),
    ]
    assert run["results"][1]["diagnostics"][0]["text"] == "KeyError: 'one'"
    stored = cli_json("failure-lens", "summary", cwd=tmp_path)
    assert (run["executed"], stored["executed"], stored["results"]) == (True, False, run["results"])
    assert (
        cli_json("failure-lens", "evidence", run["run_id"], "good", cwd=tmp_path)["text"] == "fine"
    )
    assert cli_json("failure-lens", "inspect", cwd=tmp_path)["baseline_run"] == run["run_id"]
    assert cli_json("failure-lens", "summary", "--run-id", "nonsense", cwd=tmp_path) == {
        "found": False
    }
    assert (
        "Next:"
        in cli(
            "failure-lens", "status", "--strict", "--format", "text", cwd=tmp_path, code=1
        ).stdout
    )


def test_a_pass_of_one_check_never_hides_anothers_failure(tmp_path):
    lens = project(tmp_path, good="", bad=FAIL, never="")
    lens.run(["bad"])
    lens.run(["good"])
    assert [status.status for status in lens.status()] == ["passed", "failed", "not_run"]
    again = lens.run(stale=True)
    assert ([result.check for result in again.results], again.skipped) == (
        ["bad", "never"],
        ("good",),
    )
    assert lens.run(["good"], stale=True).run_id is None


def test_runs_are_compared_by_cause(tmp_path):
    lens = project(tmp_path, lint="print(open('a.txt').read()); exit(1)")
    write(tmp_path, {"a.txt": "a.py:1:1: F401 stays\na.py:2:1: F401 goes"})
    first = lens.run()
    write(tmp_path, {"a.txt": "a.py:7:1: F401 stays\na.py:8:1: F401 comes"})
    lens.run()
    [item] = as_json(lens.summary(compare_to=first.run_id))["comparison"]
    assert [item[f"{kind}_diagnostics"] for kind in ("new", "resolved", "unchanged")] == [
        ["comes"],
        ["goes"],
        ["stays"],
    ]


def test_a_check_gets_only_its_variables_and_their_secrets_are_never_stored(tmp_path, monkeypatch):
    secret = "hunter" + "2-and-more"
    monkeypatch.setenv("DB_PASSWORD", secret)
    monkeypatch.setenv("NOT_PASSED", "1")
    code = "import os; print(*map(os.environ.get, ['DB_PASSWORD', 'NOT_PASSED', 'SET']), os.getcwd()); exit(1)"
    check = {
        "code": code,
        "pass_env": ["DB_PASSWORD", "LACKED"],
        "env": {"SET": "yes"},
        "cwd": "sub",
    }
    lens = project(write(tmp_path, {"sub/x": ""}), show=check)
    [result] = lens.run().results
    assert (
        lens.evidence("latest", "show").text.replace("\\", "/")
        == "[REDACTED] None yes <project>/sub"
    )
    assert result.missing_env == ("LACKED",)
    assert secret.encode() not in (tmp_path / ".failure-lens/runs.sqlite3").read_bytes()


def test_only_a_report_that_this_run_wrote_counts(tmp_path):
    junit = (
        '<testsuite><testcase name="t"><failure message="from the file"/></testcase></testsuite>'
    )
    code = f"import os; os.path.exists('a.txt') and open('r.xml', 'w').write({junit!r}); exit('from the text')"
    lens = project(tmp_path, tests={"code": code, "report": "r.xml"})
    [first] = lens.run().results
    assert (first.diagnostics[0].text, first.freshness) == ("from the file", "fresh")
    (tmp_path / "a.txt").unlink()
    assert lens.run().results[0].analysis.diagnostics == ()


@pytest.mark.parametrize("count", [1, 4, 20])
def test_the_default_report_is_at_most_6000_bytes(tmp_path, count):
    noisy = "[print(f'é{n}.py:1:1: F821 name ' + 'x' * 200 + str(n)) for n in range(60)]; exit(1)"
    lens = project(tmp_path, **{f"check-{n}": noisy for n in range(count)})
    first = lens.run()
    write(tmp_path, {f"{'long-name-' * 8}{n}": "" for n in range(80)})
    run = lens.summary(compare_to=first.run_id)
    assert json_size(data := as_json(run, ascii_only=True), ascii_only=True) <= 6000
    assert len(data["results"]) == count
    assert len(as_text(run).encode()) <= 6000
    assert "--all" in data["more"]


def test_retention_keeps_the_latest_runs_each_checks_latest_and_failures_on_a_commit(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(retention, "KEPT_RUNS", 2)
    lens = project(tmp_path, rare="", often=FAIL)
    repository(tmp_path, {})
    rare, on_commit, ids = lens.run(["rare"]).run_id, lens.run(["often"]).run_id, []
    for number in range(4):
        write(tmp_path, {"a.txt": str(number)})
        ids.append(lens.run(["often"]).run_id)
    assert [bool(lens.summary(run)) for run in (rare, on_commit, *ids)] == [
        True,
        True,
        False,
        False,
        True,
        True,
    ]
    assert "KeyError: 'one'" in lens.evidence(on_commit, "often").text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("schema_version = 1\n[checks.a\n", "line 2"),
        ("schema_version = 2", "schema_version = 1"),
        ("schema_version = 1", "from 1 to 20"),
        (policy(a={"argv": ["x"], "timeout": 5}), "no key 'timeout'"),
        (policy(a={"argv": "make test"}), "argv must be a list"),
        (policy(a={"argv": ["x"], "cwd": "../out"}), "inside the project"),
        (policy(a={"argv": ["x"], "inputs": ["[[:nonsense:]]"]}), "inputs must be"),
        (policy(a={"argv": ["x"], "timeout_seconds": True}), "whole number"),
        (policy(Upper={"argv": ["x"]}), "lower-case"),
        ("#" * 100_001, "100,000 bytes"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_bad_policy_names_its_cause(tmp_path, text, cause):
    with pytest.raises(ReceiptError, match=cause):
        FailureLens(write(tmp_path, {"failure-lens.toml": text})).status()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_policy_loads_as_saved_under_its_old_name_from_a_subfolder(tmp_path, encoding):
    root = write(
        tmp_path / "mon café",
        {"code-evidence.toml": policy(a="").replace("\n", "\r\n").encode(encoding)},
    )
    assert FailureLens(write(root, {"a b/c": ""}) / "a b").run().passed


def test_a_policy_in_other_letter_case_is_used_or_named(tmp_path):
    done = cli(
        "failure-lens",
        "status",
        cwd=write(tmp_path, {"Failure-Lens.TOML": policy(a="")}),
        code=None,
    )
    assert "not_run" in done.stdout or "Rename Failure-Lens.TOML" in done.stderr


def test_bad_input_exits_2_and_changes_nothing(tmp_path):
    run = project(tmp_path, a="").run().run_id
    database = tmp_path / ".failure-lens/runs.sqlite3"
    before = database.read_bytes()
    for words in (
        ["run", "nope", "--execute"],
        ["run", "a", "a", "--execute"],
        ["evidence", "nope", "a"],
        ["evidence", run, "nope"],
        ["evidence", run, "a", "--max-lines", "101"],
        ["summary", "--compare-to", "nope"],
        ["--project", "missing", "status"],
        ["parse", "missing.log", "--exit-code", "1"],
    ):
        assert cli("failure-lens", *words, cwd=tmp_path, code=2).stderr.count("\n") == 1
    assert database.read_bytes() == before
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("PRAGMA user_version = 99")
    assert "newer release" in cli("failure-lens", "status", cwd=tmp_path, code=2).stderr
    database.write_bytes(b"garbage" * 1000)
    assert "corrupt" in cli("failure-lens", "status", cwd=tmp_path, code=2).stderr


@pytest.mark.parametrize(
    ("files", "argv"),
    [
        ({"pyproject.toml": "[tool.pytest.ini_options]\n"}, ["{python}", "-m", "pytest"]),
        ({"package.json": '\ufeff{"scripts": {"test": "jest"}}'}, ["npm", "test"]),
        ({"Cargo.toml": "[package]\n"}, ["cargo", "test"]),
        ({"api/go.mod": "module a\n"}, ["go", "test", "./..."]),
        ({"Makefile": "test:\n\ttouch ran\n"}, ["make", "test"]),
    ],
)
def test_init_proposes_a_policy_and_overwrites_nothing(tmp_path, files, argv):
    lens = FailureLens(write(tmp_path, files))
    text = lens.init().read_text()
    assert lens.inspect().checks[0]["argv"] == argv
    with pytest.raises(ReceiptError, match="exists already"):
        lens.init()
    assert (tmp_path / "failure-lens.toml").read_text() == text
    assert not (tmp_path / "ran").exists()


def test_the_server_executes_only_when_allowed_and_only_the_policy_it_began_with(tmp_path):
    project(tmp_path, a="print('original')")
    with (
        Server("failure-lens", "serve", cwd=tmp_path) as server,
        pytest.raises(ToolFailed, match="--allow-execution"),
    ):
        server.call("run_checks", checks=["a"])
    with Server("failure-lens", "serve", "--allow-execution", cwd=tmp_path) as server:
        project(tmp_path, a="print('swapped')")
        run = server.call("run_checks", checks=["a"])
        assert server.call("read_evidence", run_id=run["run_id"], check="a")["text"] == "original"
        assert run["results"][0]["reasons"] == ["its policy changed: argv"]
        with pytest.raises(ToolFailed, match="chekcs"):
            server.call("run_checks", chekcs=["a"])


@posix_only
def test_the_server_works_in_its_worktrees_alone_and_pages_what_is_long(tmp_path):
    code = "print('é' * 9000); [print(f'm.py:{n}:1: F821 name{n}') for n in range(1, 200)]; exit(1)"
    main, other = (
        repository(tmp_path / "main", {"failure-lens.toml": policy(a=code)}),
        tmp_path / "other",
    )
    commit(main)
    git(main, "worktree", "add", other)
    with Server("failure-lens", "serve", "--allow-execution", cwd=main) as server:
        assert server.call("run_checks", project=str(other))["project"] == str(other.resolve())
        assert server.call("inspect_change")["checks"][0]["status"] == "not_run"
        with pytest.raises(ToolFailed, match="not a worktree"):
            server.call("inspect_change", project=str(tmp_path))
        ids, text, offset = set(), "", 0
        while offset is not None:
            [result] = server.call("get_run_summary", check="a", offset=offset, project=str(other))[
                "results"
            ]
            ids, offset = (
                ids | {item["id"] for item in result["diagnostics"]},
                result.get("next_offset"),
            )
        offset = 0
        while offset is not None:
            lines = server.call(
                "read_evidence",
                run_id="latest",
                check="a",
                max_lines=1,
                offset=offset,
                project=str(other),
            )
            text, offset = text + lines["text"], lines.get("next_offset")
        assert (len(ids), text) == (199, "é" * 9000)
        assert server.largest_result <= 8000
