import os
import sys
from pathlib import Path

import pytest

from tests.umbrella.hooks.agent import Agent


@pytest.fixture(autouse=True)
def _outside_any_client(monkeypatch):
    """The tests may themselves be run by a coding agent."""
    for name in ("CLAUDE", "GEMINI", "COPILOT", "CURSOR"):
        monkeypatch.delenv(f"{name}_PROJECT_DIR", raising=False)
    for name in ("VSCODE_PID", "PYTEST_ADDOPTS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture
def home(tmp_path, monkeypatch):
    folder = tmp_path / "home"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("USERPROFILE", str(folder))
    monkeypatch.delenv("CODEX_HOME", raising=False)
    return folder


@pytest.fixture
def agent(root):
    return Agent(root).begin()


@pytest.fixture
def trusted_agent(root):
    """An agent whose stop hook may run the checks."""
    return Agent(root, flags=["--run"]).begin()
