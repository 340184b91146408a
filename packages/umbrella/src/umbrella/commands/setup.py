"""`umbrella init`: connecting a project to a coding agent, and undoing that."""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from failure_lens.policy import parsing as policy
from failure_lens.policy.scaffold import proposal as scaffold
from receipt_core import ReceiptError
from receipt_core.budget import Json
from receipt_core.commands import command
from receipt_core.db import write_private
from umbrella import clients
from umbrella.clients import editing
from umbrella.clients.base import Settings
from umbrella.project.root import Project

Action = Literal["create", "update", "delete", "unchanged", "by_hand"]


class Change(NamedTuple):
    file: str
    action: Action
    content: bytes | None = None
    text: str = ""  # our part of the file, to read or to paste


class Plan(NamedTuple):
    root: Path
    changes: list[Change]
    notes: list[str]

    def apply(self) -> None:
        for change in self.changes:
            path = self.root / change.file
            if change.action == "delete":
                path.unlink()
                with suppress(OSError):  # they hold something else
                    for folder in Path(change.file).parents[:-1]:
                        (self.root / folder).rmdir()
            elif change.action in ("create", "update") and change.content:
                _save(path.resolve(), change.content)

    def describe(self, dry_run: bool, remove: bool) -> str:
        lines = []
        for file, action, _, text in self.changes:
            if action == "by_hand":
                how = "take this out" if remove else "merge this in"
                lines += [
                    f"{file} has comments or repeated keys that a rewrite would lose, so {how} by hand:",
                    text,
                ]
            elif action == "unchanged":
                lines.append(f"{file} is unchanged")
            else:
                lines.append(f"Would {action} {file}" if dry_run else f"{action.title()}d {file}")
                lines += [text] * (dry_run and not remove)
        return "\n".join([*lines, *self.notes])

    def to_dict(self) -> Json:
        files = [
            {"file": change.file, "action": change.action, "text": change.text}
            for change in self.changes
        ]
        return {"project": str(self.root), "files": files, "notes": self.notes}


def plan(project: Project, client_name: str, *, allow_execution: bool, remove: bool) -> Plan:
    """Every file is read and edited in memory first, so that a refusal changes nothing."""
    client, root = clients.load(client_name), project.root
    if root == Path.home().resolve():
        raise ReceiptError(
            "This is your home folder, where these files are user-level settings. Run it in a project."
        )
    changes, notes, pass_env = [], [], set[str]()
    if remove:
        notes.append("The policy and the stored receipts were kept.")
    elif saved := policy.read_policy(root):
        with suppress(policy.NoChecks):
            pass_env.update(
                name
                for check in policy.parse_policy(*saved).checks.values()
                for name in check.pass_env
            )
    else:
        name, text = policy.POLICY_NAMES[0], scaffold.propose(root)
        changes.append(Change(name, "create", text.encode(), text))
        notes.append(
            f"Review {name}: its commands run with your rights, in no sandbox. Then commit it."
        )
    serve = [
        "serve",
        *["--allow-execution"] * allow_execution,
        "--max-bytes",
        str(client.MAX_BYTES),
    ]
    changes += [
        _change(root, settings, remove) for settings in client.settings(serve, sorted(pass_env))
    ]
    if not remove:
        notes += [*_advice(allow_execution), client.NOTE]
    return Plan(root, changes, notes)


def _change(root: Path, settings: Settings, remove: bool) -> Change:
    path = root / settings.file
    if not Path(os.path.realpath(path)).is_relative_to(root):
        raise ReceiptError(
            f"{settings.file} is a link out of the project, perhaps to user-level settings."
        )
    saved = path.read_bytes() if path.exists() else None
    content, by_hand = editing.edit(saved, settings, remove=remove)
    if content == saved and not by_hand:
        return Change(settings.file, "unchanged")
    action: Action = (
        "by_hand"
        if by_hand
        else "delete"
        if content is None
        else "create"
        if saved is None
        else "update"
    )
    return Change(settings.file, action, content, editing.snippet(settings))


def _advice(allow_execution: bool) -> Sequence[str]:
    notes = []
    if not allow_execution:
        run = command("failure-lens", "run", "--execute")
        notes.append(
            f"The server runs no checks without --allow-execution, so the agent will use `{run}`."
        )
    if not shutil.which("umbrella"):
        notes.append(
            "`umbrella` is not on PATH, so the client cannot start it. Install it with `uv tool install`."
        )
    return notes


def _save(path: Path, content: bytes) -> None:
    """In one step, and with the mode that the file had or that a new file gets."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    mode = path.stat().st_mode
    write_private(path, content)
    path.chmod(mode)
