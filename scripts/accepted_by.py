"""A step of the GitHub Action: print who accepted the commit under test, by setting a label.

A label stays on a pull request when more is pushed, so its presence proves nothing. It counts for
the commit that was the pull request's head when a person set it, and for no other.
"""

import json
import os
import re
import sys
from pathlib import Path
from typing import Any
from urllib.parse import urlencode
from urllib.request import Request, urlopen

Json = dict[str, Any]

PAGE_SIZE = 100


def main() -> None:
    """Print the step's output. If GitHub cannot be asked, nothing is accepted."""
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    try:
        person = accepted_by(event, os.environ["ACCEPT_LABEL"])
    except OSError as error:
        print(
            f"::warning title=Receipts::The label could not be checked: {error}. "
            "The job needs `pull-requests: read` and `actions: read`.",
            file=sys.stderr,
        )
        person = None
    print(f"accepted-by={person or ''}")


def accepted_by(event: Json, label: str) -> str | None:
    """Name the person who set the label on the commit that this event is about."""
    if event.get("action") == "synchronize":
        return None  # a push, which nobody has seen yet
    if event.get("action") == "labeled" and event["label"]["name"] == label:
        return person_in(event["sender"])
    pull_request = event.get("pull_request") or queued_pull_request(event)
    if not pull_request or not any(each["name"] == label for each in pull_request["labels"]):
        return None
    labelling = latest_labelling(pull_request["number"], label)
    if not labelling:
        return None
    labelled_commit = head_before(labelling["created_at"], pull_request)
    if labelled_commit != pull_request["head"]["sha"]:
        return None
    return person_in(labelling["actor"])


def person_in(account: Json | None) -> str | None:
    """Return an account's name, unless it is a bot or an app."""
    if account and account["type"] == "User":
        return str(account["login"])
    return None


def queued_pull_request(event: Json) -> Json | None:
    """Fetch the pull request that a merge group adds to its base."""
    branch = event.get("merge_group", {}).get("head_ref", "")
    queued = re.search(r"/pr-(\d+)-[0-9a-f]+$", branch)
    if not queued:
        return None
    pull_request: Json = get(f"pulls/{queued[1]}")
    return pull_request


def latest_labelling(number: int, label: str) -> Json | None:
    """Fetch the event by which the label was last set."""
    latest = None
    page = 1
    while True:
        events = get(f"issues/{number}/events", per_page=PAGE_SIZE, page=page)
        for event in events:
            if event["event"] == "labeled" and event["label"]["name"] == label:
                latest = event
        if len(events) < PAGE_SIZE:
            return latest
        page += 1


def head_before(moment: str, pull_request: Json) -> str | None:
    """Find the pull request's head at a moment, by GitHub's own times: a commit's can be forged."""
    head = pull_request["head"]
    if not head["repo"]:
        return None  # its fork was deleted
    query = {"event": "pull_request", "branch": head["ref"], "created": f"<{moment}"}
    runs = get("actions/runs", per_page=PAGE_SIZE, **query)["workflow_runs"]
    for run in sorted(runs, key=lambda run: run["created_at"], reverse=True):
        repository = run["head_repository"] or {}
        if repository.get("id") == head["repo"]["id"]:  # another fork may use the same branch name
            return str(run["head_sha"])
    return None


def get(path: str, **query: object) -> Any:
    """Ask GitHub's API about this repository."""
    repository = f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}"
    headers = {"Authorization": f"Bearer {os.environ['GITHUB_TOKEN']}"}
    request = Request(f"{repository}/{path}?{urlencode(query)}", headers=headers)
    with urlopen(request, timeout=30) as response:
        return json.load(response)


if __name__ == "__main__":
    main()
