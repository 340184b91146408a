import gc
import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from tests.tools import node24  # noqa: F401 (a fixture for every test)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

GIT_CONFIG = "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n"
HIDDEN_VARIABLES = (
    "GITHUB_",
    "GIT_DIR",
    "GIT_INDEX",
    *("AI_AGENT", "CLAUDE", "CODEX_", "COPILOT_", "CURSOR_", "GEMINI_CLI", "OPENCODE"),
    "EVIDENCE_LEDGER",
    "XDG_",
)
# These tools find their downloads through the home folder, which the tests replace.
TOOL_HOMES = {"UV_CACHE_DIR": ".cache/uv", "CARGO_HOME": ".cargo", "RUSTUP_HOME": ".rustup"}


def pytest_xdist_auto_num_workers():
    """Start one more than there are cores, since many tests wait for a process."""
    return os.cpu_count() + 1


@pytest.fixture(scope="session", autouse=True)
def _isolated_environment(tmp_path_factory):
    """Keep the tests and their commands away from the user's ledger, git settings and CI."""
    home = tmp_path_factory.mktemp("home")
    (home / ".gitconfig").write_text(GIT_CONFIG)
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(HIDDEN_VARIABLES):
                patch.delenv(name)
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        for name, folder in TOOL_HOMES.items():
            patch.setenv(name, os.environ.get(name) or str(Path.home() / folder))
        patch.setenv("HOME", str(home))
        patch.setenv("USERPROFILE", str(home))
        patch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        yield


@pytest.fixture(autouse=True)
def _thawed_heap():
    """A command that ran in this process froze its objects, and Hypothesis looks among them."""
    gc.unfreeze()


@pytest.fixture
def anyio_backend():
    return "asyncio"
