"""What a check runs with, beside its files: its variables, its executable and the project's packages.

A run records the paths that it found, and later askers look at those paths again. They never search for themselves,
since a shell, a server and a hook each have a PATH of their own.
"""

import os
import sys
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from failure_lens.policy.parsing import Check
from receipt_core.budget import Json, to_json
from receipt_core.digest import digest, digest_file
from receipt_core.tree import stats

PYTHON = "{python}"

_INHERITED = ("PATH", "HOME", "LANG", "LC_ALL", "VIRTUAL_ENV", "TEMP", "TMP")
_INHERITED_ON_WINDOWS = ("USERPROFILE", "SYSTEMROOT", "WINDIR", "COMSPEC", "PATHEXT")
_ADDED = {"PYTHONIOENCODING": "utf-8", "PYTHONUNBUFFERED": "1", "NO_COLOR": "1"}
_NODE_LOCKS = (".package-lock.json", ".pnpm/lock.yaml", ".yarn-integrity", ".yarn-state.yml")
_INSTALLED = (".dist-info", ".egg-info", ".egg-link", ".egg", ".pth")
_UNREADABLE = "unreadable"


class Launch(NamedTuple):
    argv: list[str]
    cwd: Path
    env: dict[str, str]


def prepare(check: Check, root: Path) -> Launch:
    cwd = root / check.cwd
    names = (*_INHERITED, *_INHERITED_ON_WINDOWS, *check.pass_env)
    env = (
        {name: os.environ[name] for name in names if name in os.environ} | _ADDED | dict(check.env)
    )
    python = next(
        (found for venv in _venvs(root, cwd, env) if (found := _interpreter(venv))), sys.executable
    )
    return Launch([python if item == PYTHON else item for item in check.argv], cwd, env)


def record(check: Check, launch: Launch, root: Path, salt: str) -> Json:
    """`files` maps a path to what it is, its stat signature and its digest; `sites` maps a folder to its packages."""
    program = _find_program(launch)
    pythons = [
        Path(now) for item, now in zip(check.argv, launch.argv, strict=True) if item == PYTHON
    ]
    watched = {path: f"the executable {path.name}" for path in (program, *pythons) if path}
    for folder in (launch.cwd, root):
        watched |= {folder / "node_modules" / lock: f"node_modules/{lock}" for lock in _NODE_LOCKS}
        watched[folder / ".venv" / "pyvenv.cfg"] = "the environment .venv"
    own = next((venv for venv in _venvs(root, launch.cwd, launch.env) if _interpreter(venv)), None)
    homes = [own, *(path.parent.parent for path in (program, *pythons) if path)]
    sites = {
        site for home in homes if home and (home / "pyvenv.cfg").is_file() for site in _sites(home)
    }
    if Path(sys.executable) in pythons or program == Path(sys.executable):
        sites |= {
            Path(entry) for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))
        }
    listings = {site: _installed(site) for site in sorted(sites)}
    for site, entries in listings.items():
        watched |= {_contents(site / entry): f"the package {_package(entry)}" for entry in entries}
    passed = {
        name: _salted(salt, os.environ[name]) if name in os.environ else None
        for name in check.pass_env
    }
    return {
        "files": {_portable(path, root): [what, *_look(path)] for path, what in watched.items()},
        "sites": {_portable(site, root): entries for site, entries in listings.items()},
        "variables": {name: value for name, value in passed.items() if name not in dict(check.env)},
    }


def identity(recorded: Json) -> str:
    """The same for two records of one environment."""
    return digest(
        to_json(recorded | {"files": {path: seen[2] for path, seen in recorded["files"].items()}})
    )


def lacked(recorded: Json) -> tuple[str, ...]:
    return tuple(name for name, value in recorded["variables"].items() if value is None)


def differences(recorded: Json, root: Path, salt: str) -> tuple[list[str], list[str]]:
    """What has changed, and what cannot be told."""
    changed, unknown = dict[str, str](), []
    for name, (what, signature, before) in recorded["files"].items():
        now = _look(os.path.join(root, name), signature, before)[1]
        if _UNREADABLE in (before, now):
            unknown.append(f"{what} cannot be read")
        elif now != before:
            changed[what] = (
                "appeared" if before is None else "is gone" if now is None else "changed"
            )
    for site, entries in recorded["sites"].items():
        present = set(_installed(root / site))
        for entry in sorted(present - set(entries)):
            what = f"the package {_package(entry)}"
            changed[what] = "changed" if what in changed else "was installed"
        for entry in sorted(set(entries) - present):
            changed.setdefault(f"the package {_package(entry)}", "is gone")
    for name, before in recorded["variables"].items():
        if name in os.environ and _salted(salt, os.environ[name]) != before:
            changed[f"the variable {name}"] = (
                "changed" if before else "is set, and the run lacked it"
            )
    return [f"{what} {how}" for what, how in changed.items()], unknown


def _venvs(root: Path, cwd: Path, env: Mapping[str, str]) -> Iterator[Path]:
    yield from (cwd / ".venv", root / ".venv")
    if env.get("VIRTUAL_ENV"):
        yield Path(env["VIRTUAL_ENV"]).absolute()


def _interpreter(venv: Path) -> str | None:
    python = venv / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    return str(python) if python.is_file() else None


def _find_program(launch: Launch) -> Path | None:
    import shutil

    name = launch.argv[0]
    if os.path.dirname(name):
        return launch.cwd / name
    folders = (str(launch.cwd / folder) for folder in os.get_exec_path(launch.env))
    found = shutil.which(name, path=os.pathsep.join(folders))
    return Path(found) if found else None


def _sites(venv: Path) -> list[Path]:
    return [*venv.glob("lib/*/site-packages"), *venv.glob("Lib/site-packages")]


def _installed(site: Path) -> list[str]:
    try:
        return sorted(name for name in os.listdir(site) if name.endswith(_INSTALLED))
    except OSError:
        return []


def _contents(entry: Path) -> Path:
    """The file that changes when a package is reinstalled from other code under the same version."""
    if not entry.is_dir():
        return entry
    return entry / ("RECORD" if entry.suffix == ".dist-info" else "PKG-INFO")


def _package(entry: str) -> str:
    return entry.rpartition(".")[0].partition("-")[0]


def _look(
    path: str | Path, signature: int = stats.UNSURE, known: str | None = None
) -> tuple[int, str | None]:
    """A file's signature and digest. One that has the given signature is not read again."""
    try:
        found = stats.signature(os.stat(path), time.time_ns())
        if found == signature != stats.UNSURE:
            return found, known
        if not os.path.isfile(path):
            return found, None
        if os.path.basename(path) != "RECORD":
            return found, digest_file(path)[:32] + "x" * os.access(path, os.X_OK)
        # An installer's own notes and bytecode differ between two installations of the same code.
        lines = Path(path).read_bytes().splitlines()
        return found, digest(
            b"".join(sorted(x for x in lines if b".dist-info/" not in x and b".pyc," not in x))
        )[:32]
    except OSError as error:
        return stats.UNSURE, None if stats.is_absence(error) else _UNREADABLE


def _portable(path: Path, root: Path) -> str:
    """So that a project that was moved or copied is judged by its own environment."""
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else str(path)


def _salted(salt: str, value: str) -> str:
    return digest(f"{salt}\0{value}")
