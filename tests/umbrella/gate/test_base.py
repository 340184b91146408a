"""Which commit the work is compared with."""

import json

import pytest

from tests.support import commit, git, policy, write
from tests.umbrella.gate.support import kinds
from umbrella import ReceiptError, verify


@pytest.fixture
def start(root):
    """The first commit, after which a branch has replaced the checks with one that cannot fail."""
    first = git(root, "rev-parse", "HEAD")
    git(root, "switch", "-q", "-c", "work")
    commit(write(root, {"failure-lens.toml": policy(tests="")}))
    return first


@pytest.fixture
def on_github(monkeypatch, tmp_path):
    def set_event(name, payload):
        write(tmp_path, {"event.json": json.dumps(payload)})
        monkeypatch.setenv("GITHUB_ACTIONS", "true")
        monkeypatch.setenv("GITHUB_EVENT_NAME", name)
        monkeypatch.setenv("GITHUB_EVENT_PATH", str(tmp_path / "event.json"))

    return set_event


def push(branch, before):
    repository = {"default_branch": "main"}
    return {"ref": f"refs/heads/{branch}", "before": before, "repository": repository}


def test_a_branch_is_compared_with_where_it_left_the_default_branch(root, start):
    assert verify(root).base == start
    assert "policy_changed" in kinds(root)


def test_on_the_default_branch_unpushed_commits_are_part_of_the_work(root, start):
    git(root, "branch", "-M", "main")
    assert verify(root).base == git(root, "rev-parse", "HEAD")
    git(root, "update-ref", "refs/remotes/origin/main", start)
    assert verify(root).base == start


def test_a_merge_group_is_compared_with_its_target(root, start, on_github):
    git(root, "branch", "-D", "main")
    on_github("merge_group", {"merge_group": {"base_sha": start}})
    assert verify(root).base == start


def test_a_push_to_the_default_branch_is_compared_with_the_commit_before(root, start, on_github):
    git(root, "branch", "-M", "main")
    on_github("push", push("main", start))
    assert verify(root).base == start


def test_a_push_to_a_branch_is_compared_with_the_default_branch(root, start, on_github):
    on_github("push", push("work", git(root, "rev-parse", "HEAD")))
    with pytest.raises(ReceiptError, match="fetch-depth"):
        verify(root)
    git(root, "update-ref", "refs/remotes/origin/main", start)
    assert verify(root).base == start


def test_an_event_that_names_no_base_is_an_error(root, on_github):
    on_github("merge_group", {})
    with pytest.raises(ReceiptError, match="--base"):
        verify(root)
