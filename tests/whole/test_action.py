"""The GitHub Action's steps, run as a runner would, against a stand-in for GitHub's API."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml

from tests.support import ROOT, cli, commit, git, policy, posix_only, write

ACTION = yaml.safe_load((ROOT / "action.yml").read_text(encoding="utf-8"))
LABEL = {"name": ACTION["inputs"]["accept-label"]["default"]}
PERSON = {"login": "reviewer", "type": "User"}
BOT = {"login": "helper[bot]", "type": "Bot"}
MERGE_GROUP = {"merge_group": {"head_ref": "refs/heads/gh-readonly-queue/main/pr-7-0a1b2c"}}


class GitHub:
    """One pull request, with the history that GitHub would keep of it."""

    def __init__(self):
        head = {"sha": None, "ref": "fix", "repo": {"id": 1}}
        self.pull_request = {"number": 7, "labels": [], "head": head}
        self.events = []
        self.runs = []
        self.minute = 0

    def now(self):
        self.minute += 1
        return f"2026-01-01T10:{self.minute:02}:00Z"

    def push(self, sha, fork=1):
        if fork == 1:
            self.pull_request["head"]["sha"] = sha
        self.runs.append(
            {"head_sha": sha, "created_at": self.now(), "head_repository": {"id": fork}}
        )
        return {"action": "synchronize", "pull_request": self.pull_request}

    def label(self, account, label=LABEL):
        self.pull_request["labels"].append(label)
        labelling = {"event": "labeled", "label": label, "actor": account, "created_at": self.now()}
        self.events.append(labelling)
        event = {"action": "labeled", "label": label, "sender": account}
        return event | {"pull_request": self.pull_request}

    def answer(self, url):
        if url.path.endswith("/pulls/7"):
            return self.pull_request
        if url.path.endswith("/issues/7/events"):
            return self.events
        before = parse_qs(url.query)["created"][0].removeprefix("<")
        return {"workflow_runs": [run for run in self.runs if run["created_at"] < before]}


@pytest.fixture
def github():
    return GitHub()


@pytest.fixture
def accepted_by(github, tmp_path):
    """A function that runs the label's step for an event, and returns its output."""

    class Api(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.headers["Authorization"] != "Bearer allowed":
                self.send_error(403)
                return
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(github.answer(urlsplit(self.path))).encode())

    def run_step(event, token="allowed"):
        write(tmp_path, {"event.json": json.dumps(event)})
        env = {
            "GITHUB_EVENT_PATH": str(tmp_path / "event.json"),
            "GITHUB_API_URL": f"http://127.0.0.1:{server.server_port}",
            "GITHUB_REPOSITORY": "shop/cart",
            "GITHUB_TOKEN": token,
            "ACCEPT_LABEL": LABEL["name"],
            "no_proxy": "127.0.0.1",
        }
        output = cli(sys.executable, ROOT / "scripts/accepted_by.py", env=env).stdout
        return output.strip().removeprefix("accepted-by=")

    with HTTPServer(("127.0.0.1", 0), Api) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield run_step
        server.shutdown()


def test_a_persons_label_accepts_the_labelled_commit_up_to_the_merge_queue(github, accepted_by):
    assert accepted_by(github.push("first")) == ""
    github.push("of another fork", fork=2)
    assert accepted_by(github.label(PERSON)) == "reviewer"
    assert accepted_by(github.label(BOT, {"name": "size: small"})) == "reviewer"
    assert accepted_by(MERGE_GROUP) == "reviewer"


def test_a_later_push_is_not_accepted(github, accepted_by):
    github.push("first")
    github.label(PERSON)
    assert accepted_by(github.push("second")) == ""
    assert accepted_by(github.label(PERSON, {"name": "size: small"})) == ""
    assert accepted_by(MERGE_GROUP) == ""


def test_a_commit_that_was_withdrawn_before_the_label_is_not_accepted(github, accepted_by):
    github.push("withdrawn")
    github.push("harmless")
    github.label(PERSON)
    github.push("withdrawn")
    assert accepted_by(MERGE_GROUP) == ""


def test_a_bots_label_accepts_nothing(github, accepted_by):
    github.push("first")
    assert accepted_by(github.label(BOT)) == ""
    assert accepted_by(MERGE_GROUP) == ""


def test_nothing_is_accepted_if_github_refuses_to_answer(github, accepted_by):
    github.push("first")
    github.label(PERSON)
    assert accepted_by(MERGE_GROUP, token="lacks permission") == ""


@posix_only
@pytest.mark.parametrize(
    ("code", "person", "exit_code"), [("", "", 1), ("", "reviewer", 0), ("exit(1)", "reviewer", 1)]
)
def test_a_label_accepts_a_policy_edit_and_no_failing_check(
    root, tmp_path, code, person, exit_code
):
    git(root, "update-ref", "refs/remotes/origin/main", "HEAD")
    git(root, "switch", "-c", "fix")
    commit(write(root, {"failure-lens.toml": policy(tests=code)}))
    [step] = [step for step in ACTION["runs"]["steps"] if step.get("name") == "Verify"]
    env = dict.fromkeys(step["env"], "") | {
        "PROJECT": ACTION["inputs"]["project"]["default"],
        "ACCEPT_KINDS": ACTION["inputs"]["accept-kinds"]["default"],
        "ACCEPTED_BY": person,
        "GITHUB_ACTIONS": "true",
        "GITHUB_EVENT_NAME": "pull_request",
        "GITHUB_BASE_REF": "main",
        "GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md"),
    }
    cli("bash", "-eo", "pipefail", "-c", step["run"], cwd=root, env=env, code=exit_code)
    summary = (tmp_path / "summary.md").read_text(encoding="utf-8")
    assert "policy_changed" in summary
    assert person in summary
