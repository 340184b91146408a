"""Installing as users do. The shared development environment would hide a missing dependency."""

import shutil
import sys
from typing import NamedTuple

import pytest

from tests.support import ROOT, Server, cli, policy, repository, write

needs_uv = pytest.mark.skipif(not shutil.which("uv"), reason="uv is not on PATH")

PACKAGES = {"receipt_core", "failure_lens", "scope_receipt", "evidence_ledger", "umbrella"}
SLOW_LIBRARIES = {"typer", "mcp", "pymupdf", "pydantic", "jinja2", "tree_sitter"}
QUICKLY = {"UV_COMPILE_BYTECODE": "0", "UV_EXCLUDE_NEWER": "2026-12-25T00:00:00Z"}
SCRIPTS = "Scripts" if sys.platform == "win32" else "bin"
FILES = {"failure-lens.toml": policy(a=""), "a.html": "<p>x", "a.go": "func Total() {}\n"}


class Job(NamedTuple):
    """Commands that a component must manage alone, and then a tool with a key of its result."""

    commands: list[str]
    tool: str
    key: str


JOBS = {
    "failure-lens": Job(["run --execute", "context Total"], "inspect_change", "baseline_run"),
    "scope-receipt": Job(["scan a.html", "report --html page.html"], "scope_next", "parts"),
    "evidence-ledger": Job(["fact x --cite file:a.html"], "ledger_status", "entryCount"),
}


@needs_uv
@pytest.mark.parametrize("name", JOBS)
def test_a_component_works_alone_from_its_wheel(tmp_path, name):
    dist = tmp_path / "dist"
    venv = tmp_path / "venv"
    for package in ("receipt-core", name):
        cli("uv", "build", "--package", package, "--wheel", "--out-dir", dist, cwd=ROOT)
    cli("uv", "venv", "--python", sys.executable, venv, cwd=tmp_path)
    cli("uv", "pip", "install", "--python", venv, *dist.glob("*.whl"), cwd=tmp_path, env=QUICKLY)
    typed = {marker.parent.name for marker in venv.rglob("py.typed")}
    assert typed & PACKAGES == {"receipt_core", name.replace("-", "_")}

    program = shutil.which(name, path=venv / SCRIPTS)
    project = write(tmp_path / "project", FILES)
    job = JOBS[name]
    for command in job.commands:
        cli(program, *command.split(), cwd=project)
    with Server(program, "serve", cwd=project) as server:
        assert server.call(job.tool)[job.key]


@needs_uv
def test_the_umbrella_installs_from_a_git_url(tmp_path):
    clone = tmp_path / "clone"
    no_bytecode = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "packages", clone / "packages", ignore=no_bytecode)
    repository(clone, {"pyproject.toml": (ROOT / "pyproject.toml").read_text()})
    url = f"git+{clone.as_uri()}#subdirectory=packages/umbrella"
    folders = {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
    cli(
        "uv",
        "tool",
        "install",
        "--python",
        sys.executable,
        url,
        cwd=tmp_path,
        env=QUICKLY | folders,
    )

    umbrella = shutil.which("umbrella", path=tmp_path / "bin")
    assert "PASS: no findings" in cli(umbrella, "demo", "--html", "page.html", cwd=tmp_path).stdout


@pytest.mark.parametrize("package", sorted(PACKAGES))
def test_importing_the_public_api_loads_no_slow_library(package):
    code = f"import sys; from {package} import *; print(*sys.modules)"
    loaded = cli(sys.executable, "-c", code).stdout.split()
    assert SLOW_LIBRARIES.intersection(loaded) == set()


@pytest.mark.parametrize("event", ["start", "read", "stop"])
def test_a_hook_loads_no_slow_library(root, event):
    words = ["-X", "importtime", "-m", "umbrella", "hook", event, "--client", "claude-code"]
    loaded = cli(sys.executable, *words, stdin='{"session_id": "x"}', cwd=root).stderr.split()
    assert "umbrella.hooks" in loaded
    assert SLOW_LIBRARIES.intersection(loaded) == set()
