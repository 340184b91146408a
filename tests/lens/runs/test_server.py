"""The MCP tools, over stdio."""

import sys

import pytest

from tests.lens.runs.projects import UNITTEST, UNITTESTS, project
from tests.support import Server, ToolFailed, eventually, git, posix_only, repository, write


def executing_server(root):
    return Server("failure-lens", "serve", "--allow-execution", cwd=root)


def test_a_server_executes_nothing_unless_it_is_allowed(tmp_path):
    project(tmp_path, a="")
    with (
        Server("failure-lens", "serve", cwd=tmp_path) as server,
        pytest.raises(ToolFailed, match="--allow-execution"),
    ):
        server.call("run_checks", checks=["a"])


def test_a_server_executes_only_the_policy_that_it_began_with(tmp_path):
    root = tmp_path / "main"
    project(root, a="print('original')")
    git(repository(root, {}), "worktree", "add", tmp_path / "other")
    with executing_server(root) as server:
        project(root, a="print('swapped')")
        run = server.call("run_checks", checks=["a"])
        assert server.call("read_evidence", run_id=run["run_id"], check="a")["text"] == "original"
        assert run["results"][0]["reasons"] == ["its policy changed: argv"]
        with pytest.raises(ToolFailed, match="chekcs"):
            server.call("run_checks", chekcs=["a"])

        other = project(tmp_path / "other", a="print('swapped')")
        with pytest.raises(ToolFailed, match="differs from the one that this server began with"):
            server.call("run_checks", project=str(other.root))
        assert other.summary() is None


def test_some_tests_can_be_run_and_the_verdict_comes_first(tmp_path):
    project(tmp_path, {"test_sums.py": UNITTESTS}, tests={"argv": UNITTEST})
    with executing_server(tmp_path) as server:
        run = server.call("run_checks", only=["test_add"])
        assert next(iter(run.items())) == ("passed", True)
        assert run["results"][0]["partial"] is True
        server.call("run_checks")
        again = server.call("run_checks", failed=True)
        assert again["results"][0]["tests"] == {"passed": 0, "failed": 1, "skipped": 0}


def test_a_long_run_is_polled_and_never_said_not_to_have_executed(tmp_path):
    wait = "import os, time\nwhile not os.path.exists('go'): time.sleep(0.02)"
    project(tmp_path, {".gitignore": "go"}, a=wait)
    hurried = (
        "from receipt_core import mcp; mcp.CALL_SECONDS = 1\n"
        "from failure_lens.cli import main; main()"
    )
    with Server(
        sys.executable, "-c", hurried, "serve", "--allow-execution", cwd=tmp_path
    ) as server:
        answers = [server.call("run_checks")]
        assert answers[0]["state"] == "running"
        assert answers[0]["passed"] is None

        def poll():
            answers.append(server.call("get_run_summary", **{"continue": answers[-1]["continue"]}))
            return answers[-1].get("state") == "completed"

        write(tmp_path, {"go": ""})
        eventually(poll)
    assert answers[-1]["passed"] is True
    assert not any(answer.get("executed") is False for answer in answers)


@posix_only
def test_the_server_works_in_its_worktrees_alone_and_pages_what_is_long(tmp_path):
    code = "print('é' * 9000); [print(f'm.py:{n}:1: F821 name{n}') for n in range(1, 200)]; exit(1)"
    main = repository(project(tmp_path / "main", a=code).root, {})
    other = str((tmp_path / "other").resolve())
    git(main, "worktree", "add", other)
    with executing_server(main) as server:
        assert server.call("run_checks", project=other)["project"] == other
        assert server.call("inspect_change")["checks"][0]["status"] == "not_run"
        with pytest.raises(ToolFailed, match="not a worktree"):
            server.call("inspect_change", project=str(tmp_path))

        ids = set()
        offset = 0
        while offset is not None:
            page = server.call("get_run_summary", check="a", offset=offset, project=other)
            [result] = page["results"]
            ids.update(diagnostic["id"] for diagnostic in result["diagnostics"])
            offset = result.get("next_offset")
        assert len(ids) == 199

        text = ""
        offset = 0
        first_line = {"run_id": "latest", "check": "a", "max_lines": 1, "project": other}
        while offset is not None:
            page = server.call("read_evidence", offset=offset, **first_line)
            text += page["text"]
            offset = page.get("next_offset")
        assert text == "é" * 9000
        assert server.largest_result <= 8000
