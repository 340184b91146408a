"""Finding, reading and parsing the policy file."""

import os
import posixpath
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from failure_lens.policy.keys import check_from_table
from failure_lens.policy.models import Policy
from receipt_core.commands import command
from receipt_core.errors import ReceiptError
from receipt_core.git import find_repository
from receipt_core.text import decode_settings

POLICY_NAMES = ("failure-lens.toml", "code-evidence.toml")
MAX_POLICY_BYTES = 100_000
MAX_CHECKS = 200


class NoChecks(ReceiptError):
    """The policy is valid but empty, as `init` leaves it where it recognises nothing."""


class PolicyFile(NamedTuple):
    """A policy that has been read but not parsed."""

    name: str
    text: str


def find_root(start: Path, marks: tuple[str, ...] = POLICY_NAMES) -> Path | None:
    """Return the nearest folder, from `start` upwards, that holds one of the marks."""
    repository = find_repository(start)
    for folder in (start, *start.parents):
        if any(os.path.lexists(folder / name) for name in marks):
            return folder
        # A linked worktree may lie inside the main one, and is still a project of its own.
        if repository and folder == repository.top and folder != repository.main:
            break
    return None


def load_policy(root: Path) -> Policy | None:
    """Read and parse the root's policy. Return None if there is no policy file."""
    file = read_policy(root)
    if file is None:
        return None
    policy = parse_policy(file.name, file.text)
    _refuse_inputs_outside_repository(policy, root)
    return policy


def require_policy(root: Path) -> Policy:
    """Read and parse the root's policy, or raise an error that says how to get one."""
    policy = load_policy(root)
    if policy:
        return policy
    advice = f"Write one with `{command('failure-lens', 'init')}`"
    for name in os.listdir(root):
        if name.lower().removesuffix(".txt") in POLICY_NAMES:
            advice = f"Rename {name}"
    raise ReceiptError(f"There is no {POLICY_NAMES[0]} in {root} or above it. {advice}.")


def read_policy(root: Path) -> PolicyFile | None:
    """Return the name and text of the root's policy file, or None if there is none."""
    for name in POLICY_NAMES:
        path = root / name
        if path.is_symlink():
            rule = "A policy must be a file of the project."
            raise ReceiptError(f"{name} is a symbolic link. {rule}")
        if not path.exists():
            continue
        if not path.is_file() or path.stat().st_size > MAX_POLICY_BYTES:
            raise ReceiptError(f"{name} must be a file of at most {MAX_POLICY_BYTES:,} bytes.")
        return PolicyFile(name, decode_settings(path.read_bytes(), name))
    return None


def parse_policy(name: str, text: str) -> Policy:
    """Parse a policy's text. `name` is its file's name, which errors give."""
    document = _parse_toml(name, text)
    for key in sorted(document):
        if key not in ("schema_version", "checks"):
            rule = "A policy has schema_version and [checks.NAME]."
            raise ReceiptError(f"{name}: there is no key {key!r}. {rule}")
    version = document.get("schema_version")
    if type(version) is not int or version != 1:
        raise ReceiptError(f"{name} must begin with schema_version = 1.")

    tables = document.get("checks")
    wanted = f"from 1 to {MAX_CHECKS} [checks.NAME] tables"
    if not tables:
        raise NoChecks(f"{name} has no checks yet. Add {wanted}.")
    if not isinstance(tables, dict) or len(tables) > MAX_CHECKS:
        raise ReceiptError(f"{name} must have {wanted}.")
    checks = {}
    for key, table in tables.items():
        checks[key] = check_from_table(key, table, where=f"{name}, [checks.{key}]")
    return Policy(name, text, checks)


def _parse_toml(name: str, text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text + "\n")
    except tomllib.TOMLDecodeError as error:
        last_line = len(text.rstrip().splitlines())
        cause = str(error).replace("at end of document", f"at line {last_line}, the last")
    except RecursionError:
        cause = "it is nested too deeply"
    except ValueError:  # Python refuses to convert thousands of digits
        cause = "a number has too many digits"
    raise ReceiptError(f"{name} is not valid TOML: {cause}.")


def _refuse_inputs_outside_repository(policy: Policy, root: Path) -> None:
    for check in policy.checks.values():
        for glob in check.inputs:
            path = posixpath.normpath(glob.lstrip("/"))
            if path.split("/")[0] == ".." and not _is_in_repository(root, path):
                raise ReceiptError(
                    f"{policy.name}, [checks.{check.name}]: inputs must be inside the project, "
                    f"or elsewhere in its git repository, and {glob} is not."
                )


def _is_in_repository(root: Path, path: str) -> bool:
    repository = find_repository(root)
    if repository is None:
        return False
    return Path(os.path.normpath(root.resolve() / path)).is_relative_to(repository.top)
