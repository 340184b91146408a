"""Installing as users do. The shared development environment would hide a missing dependency."""

import ast
import shutil
import sys

import pytest

from tests.support import ROOT, Server, cli, policy, repository, write

pytestmark = pytest.mark.skipif(not shutil.which("uv"), reason="uv is not on PATH")

LAYERS = {
    "receipt_core": 0,
    "failure_lens": 1,
    "scope_receipt": 1,
    "evidence_ledger": 1,
    "umbrella": 2,
}
QUICKLY = {"UV_COMPILE_BYTECODE": "0", "UV_EXCLUDE_NEWER": "2026-12-25T00:00:00Z"}
JOBS = {
    "failure-lens": (["run", "--execute"], "inspect_change", "baseline_run"),
    "scope-receipt": (["scan", "a.html"], "scope_next", "parts"),
    "evidence-ledger": (["fact", "x", "--cite", "file:a.html"], "ledger_status", "entryCount"),
}


def command_in(folder, name):
    return shutil.which(name, path=folder)


def test_each_component_works_alone_from_its_wheel(tmp_path):
    cli("uv", "build", "--all-packages", "--wheel", "--out-dir", tmp_path / "dist", cwd=ROOT)
    for name, (job, tool, key) in JOBS.items():
        venv, module = tmp_path / name, name.replace("-", "_")
        wheels = [
            next((tmp_path / "dist").glob(f"{each}-*.whl")) for each in ("receipt_core", module)
        ]
        cli("uv", "venv", "--python", sys.executable, venv, cwd=tmp_path)
        cli("uv", "pip", "install", "--python", venv, *wheels, cwd=tmp_path, env=QUICKLY)
        assert {path.parent.name for path in venv.rglob("py.typed")} & LAYERS.keys() == {
            "receipt_core",
            module,
        }
        command = command_in(venv / ("Scripts" if sys.platform == "win32" else "bin"), name)
        project = write(
            tmp_path / f"{name}-project", {"failure-lens.toml": policy(a=""), "a.html": "<p>x"}
        )
        cli(command, *job, cwd=project)
        with Server(command, "serve", cwd=project) as server:
            assert server.call(tool)[key]


def test_the_umbrella_installs_from_a_git_url(tmp_path):
    shutil.copytree(
        ROOT / "packages", tmp_path / "clone/packages", ignore=shutil.ignore_patterns("__pycache__")
    )
    clone = repository(
        tmp_path / "clone", {"pyproject.toml": (ROOT / "pyproject.toml").read_text()}
    )
    env = QUICKLY | {
        "UV_TOOL_DIR": str(tmp_path / "tools"),
        "UV_TOOL_BIN_DIR": str(tmp_path / "bin"),
    }
    url = f"git+{clone.as_uri()}#subdirectory=packages/umbrella"
    cli("uv", "tool", "install", "--python", sys.executable, url, cwd=tmp_path, env=env)
    story = cli(
        command_in(tmp_path / "bin", "umbrella"), "demo", "--html", "page.html", cwd=tmp_path
    ).stdout
    assert "PASS: no findings" in story


@pytest.mark.parametrize("package", LAYERS)
def test_imports_run_one_way_and_load_nothing_heavy(package):
    imported = set()
    for file in (ROOT / "packages" / package.replace("_", "-") / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            imported |= (
                {alias.name for alias in node.names} if isinstance(node, ast.Import) else set()
            )
            imported |= {node.module} if isinstance(node, ast.ImportFrom) else set()
    ours = {name.partition(".")[0] for name in imported} & LAYERS.keys() - {package}
    assert all(LAYERS[name] < LAYERS[package] for name in ours)
    loaded = cli(sys.executable, "-c", f"import sys, {package}; print(*sys.modules)").stdout.split()
    assert not {"typer", "mcp", "pymupdf", "pydantic"} & set(loaded)


def test_hooks_load_neither_typer_nor_mcp(root):
    for event in ("start", "read", "stop"):
        words = ["-X", "importtime", "-m", "umbrella", "hook", event, "--client", "claude-code"]
        loaded = cli(sys.executable, *words, stdin='{"session_id": "x"}', cwd=root).stderr.split()
        assert "umbrella.project" in loaded
        assert not {"typer", "mcp", "pydantic", "jinja2"} & set(loaded)
