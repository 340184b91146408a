"""Python's virtual environments, and the folders in which a project's tools are installed."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

from receipt_core import system
from receipt_core.git import find_repository


def project_folders(root: Path, cwd: Path) -> list[Path]:
    """List `cwd` and the folders above it, up to the top of the repository, the nearest first.

    A package of a workspace has its lock file and its dependencies in one of them.
    """
    repository = find_repository(root)
    top = repository.top if repository and root.is_relative_to(repository.top) else root
    return [folder for folder in (cwd, *cwd.parents) if folder.is_relative_to(top)]


def interpreter(venv: Path) -> Path:
    """Return where an environment's interpreter is, or would be."""
    if system.IS_WINDOWS:
        return venv / "Scripts" / "python.exe"
    return venv / "bin" / "python"


def own_venv(root: Path, cwd: Path) -> Path | None:
    """Return the project's nearest `.venv`."""
    for folder in project_folders(root, cwd):
        if interpreter(folder / ".venv").is_file():
            return folder / ".venv"
    return None


def active_venv(env: Mapping[str, str]) -> Path | None:
    """Return the activated environment. Some clients withhold VIRTUAL_ENV, but PATH shows it."""
    if env.get("VIRTUAL_ENV"):
        named = Path(env["VIRTUAL_ENV"]).absolute()
        if interpreter(named).is_file():
            return named
    for folder in map(Path, env.get("PATH", "").split(os.pathsep)):
        venv = venv_of(folder / "python") if folder.is_absolute() else None
        if venv and interpreter(venv).is_file():
            return venv
    return None


def venv_of(program: Path) -> Path | None:
    """Return the environment that a program is installed in, if it is in one."""
    venv = program.parent.parent
    return venv if os.path.isfile(venv / "pyvenv.cfg") else None


def sites(venv: Path) -> list[Path]:
    """List an environment's site-packages folders."""
    return [*venv.glob("lib/*/site-packages"), *venv.glob("Lib/site-packages")]


def sites_of_program(program: Path) -> list[Path]:
    """List the folders that a Python interpreter or script imports its packages from, if known."""
    venv = venv_of(program)
    found = sites(venv) if venv else []
    if program == Path(sys.executable):
        ours = [entry for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))]
        found += map(Path, ours)
    return found
