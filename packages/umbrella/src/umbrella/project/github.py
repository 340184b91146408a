"""What GitHub Actions says that a run's work should be compared with."""

import json
import os
from pathlib import Path
from typing import Any

from receipt_core.errors import ReceiptError


def base_ref() -> str | None:
    """Name the base of this workflow run. Return None off GitHub Actions, or if it has none."""
    if os.environ.get("GITHUB_ACTIONS") != "true":
        return None
    target = os.environ.get("GITHUB_BASE_REF")
    if target:
        # A local branch of that name could be older, or be the author's.
        return f"origin/{target}"
    event = os.environ.get("GITHUB_EVENT_NAME")
    try:
        if event == "merge_group":
            return str(_payload()["merge_group"]["base_sha"])
        if event == "push":
            return _base_of_push()
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise ReceiptError(
            f"The base of this {event} event cannot be read from GITHUB_EVENT_PATH ({error!r}). "
            "Name it with --base."
        ) from None
    return None


def _base_of_push() -> str | None:
    payload = _payload()
    default_branch = payload["repository"]["default_branch"]
    if payload["ref"] != f"refs/heads/{default_branch}":
        return f"origin/{default_branch}"
    before = str(payload["before"])
    is_first_push = not before.strip("0")
    return None if is_first_push else before


def _payload() -> dict[str, Any]:
    payload: dict[str, Any] = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    return payload
