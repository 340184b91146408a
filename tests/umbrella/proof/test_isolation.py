"""A replay runs the scratch copy, and leaves the user's own files alone."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import venv

import pytest

from failure_lens.runs.sandbox import sandbox_problem
from receipt_core import system
from tests.support import commit, git, policy, posix_only, repository, write
from tests.umbrella.conftest import BAD, GOOD, TESTS, UNITTEST
from tests.umbrella.gate.support import kinds
from umbrella import verify

PINNED = TESTS.replace("6", "9")
CHANGED = {"behaviour_changed": "warn"}
FINDER = """import importlib.util, sys

class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name == "calc":
            return importlib.util.spec_from_file_location(name, {file!r})

sys.meta_path.append(Finder)
"""
needs_bubblewrap = pytest.mark.skipif(sandbox_problem() is not None, reason="needs bubblewrap")


def hidden(path):
    """Return an expression for a path, in which no copy can find it."""
    return f"{str(path)[::-1]!r}[::-1]"


def state_of(root):
    """Return all that a replay could disturb: files, times, the index, refs and worktrees."""
    paths = [path for path in root.rglob("*") if path.is_file()]
    ours = (".failure-lens", ".umbrella")
    return {
        path: (path.read_bytes(), path.stat().st_mtime_ns)
        for path in paths
        if path.relative_to(root).parts[0] not in ours
    }


def test_nothing_of_the_users_is_touched_and_the_copy_is_removed(root, tmp_path, monkeypatch):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    write(root, {"calc.py": BAD, "test_calc.py": PINNED})
    git(root, "add", "calc.py")
    before = state_of(root)
    assert kinds(root, run=True) == CHANGED
    assert state_of(root) == before
    assert list((tmp_path / "temporary").iterdir()) == []


def test_the_temporary_folder_may_lie_in_the_project(root, monkeypatch):
    commit(write(root, {".gitignore": "tmp\n", "tmp/kept": ""}))
    monkeypatch.setattr(tempfile, "tempdir", str(root / "tmp"))
    assert kinds(write(root, {"calc.py": BAD, "test_calc.py": PINNED}), run=True) == CHANGED
    assert os.listdir(root / "tmp") == ["kept"]


def test_a_change_to_source_alone_runs_nothing_more(root, tmp_path):
    counting = f"open({str(tmp_path / 'runs')!r}, 'a').write('x')"
    commit(write(root, {"failure-lens.toml": policy(tests=counting)}))
    verdict = verify(write(root, {"calc.py": BAD}), run=True)
    assert not verdict.proof.replayed
    assert (tmp_path / "runs").read_text() == "x"


@pytest.mark.parametrize("by", ["path", "finder"])
def test_an_editable_install_is_replayed_from_the_copy(tmp_path, by):
    files = {
        "failure-lens.toml": policy(tests={"argv": UNITTEST["argv"]}),
        ".gitignore": ".venv\n_version.py\n",
        "src/calc.py": "import _version\n" + GOOD,
        "test_calc.py": TESTS,
    }
    root = repository(tmp_path.resolve() / "calc", files)
    venv.create(root / ".venv", symlinks=sys.platform != "win32")
    [site] = (root / ".venv").glob("[Ll]ib/**/site-packages")
    if by == "path":
        write(site, {"calc.pth": str(root / "src")})
    else:
        finder = FINDER.format(file=str(root / "src/calc.py"))
        write(site, {"calc.pth": "import calc_finder", "calc_finder.py": finder})
    write(root, {"_version.py": "", "src/calc.py": "import _version\n" + BAD})
    write(root, {"test_calc.py": PINNED})
    assert kinds(root, run=True) == CHANGED


@pytest.mark.parametrize("records_reads", [True, False])
def test_a_check_that_reaches_back_to_the_original_is_not_a_pass(root, monkeypatch, records_reads):
    if not records_reads:
        monkeypatch.setattr(system, "ACCESS_TIMES_SHOW_READS", False)
    write(root, {"test_calc.py": "# a note\n" + TESTS})
    assert verify(root, run=True).proof.replayed

    going_home = (
        f"import subprocess, sys\nargv = [sys.executable, '-BE', '-m', 'unittest']\n"
        f"exit(subprocess.run(argv, cwd={hidden(root)}).returncode)\n"
    )
    check = {"argv": ["{python}", "-B", "run_tests.py"]}
    commit(write(root, {"failure-lens.toml": policy(tests=check), "run_tests.py": going_home}))
    write(root, {"calc.py": BAD, "test_calc.py": PINNED})
    assert kinds(root, run=True) == {"not_replayed": "warn"}


def test_a_test_that_cannot_pass_in_a_copy_is_not_blamed_on_the_change(root):
    at_home = TESTS.replace("double(0), 0", f"__import__('os').getcwd(), {hidden(root)}")
    commit(write(root, {"test_calc.py": at_home}))
    write(root, {"test_calc.py": "# a note\n" + at_home})
    assert kinds(root, run=True) == {"not_replayed": "warn"}


@needs_bubblewrap
@pytest.mark.parametrize("place", ["calc.py", "new.db", ".git/config", "../env/pyvenv.cfg"])
def test_a_replay_that_works_out_where_the_original_is_cannot_write_there(root, place):
    venv.create(root.parent / "env", symlinks=True)
    check = {"argv": [str(root.parent / "env/bin/python"), *UNITTEST["argv"][1:]]}
    writing = f"import os; os.system('echo >> ' + {hidden(root / place)})\n"
    commit(write(root, {"failure-lens.toml": policy(tests=check), "test_calc.py": writing + TESTS}))
    write(root, {"calc.py": BAD, "test_calc.py": PINNED})
    before = state_of(root), state_of(root.parent / "env")
    assert kinds(root, run=True) == CHANGED
    assert (state_of(root), state_of(root.parent / "env")) == before


@needs_bubblewrap
def test_a_sandboxed_check_is_replayed_in_its_sandbox(root):
    escaping = f"import os; os.system('echo x > ' + {hidden(root / 'escaped')})\n"
    commit(write(root, {"failure-lens.toml": policy(tests={**UNITTEST, "sandbox": True})}))
    commit(write(root, {"test_calc.py": escaping + TESTS}))
    assert kinds(write(root, {"calc.py": BAD, "test_calc.py": PINNED}), run=True) == CHANGED
    assert not (root / "escaped").exists()


def test_a_project_in_a_subfolder_is_replayed_beside_its_siblings(tmp_path):
    files = {
        "app/failure-lens.toml": policy(tests={**UNITTEST, "env": {"PYTHONPATH": "../common"}}),
        "app/calc.py": "import base\n" + GOOD,
        "app/test_calc.py": TESTS,
        "common/base.py": "",
    }
    root = repository(tmp_path.resolve() / "all", files) / "app"
    write(root, {"calc.py": "import base\n" + BAD, "test_calc.py": PINNED})
    assert kinds(root, run=True) == CHANGED


@posix_only
@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_an_npm_workspace_is_replayed_from_the_copy(tmp_path):
    test = (
        "const { equal } = require('node:assert');\n"
        "require('node:test').test('three', () => equal(require('calc')(3), 6));\n"
    )
    files = {
        "failure-lens.toml": policy(tests={"argv": ["node", "--test"]}),
        ".gitignore": "node_modules\npackage-lock.json\n",
        "package.json": json.dumps({"private": True, "workspaces": ["packages/*"]}),
        "packages/calc/package.json": json.dumps({"name": "calc", "version": "1.0.0"}),
        "packages/calc/index.js": "module.exports = (n) => n * 2;\n",
        "calc.test.js": test,
    }
    root = repository(tmp_path.resolve() / "workspace", files)
    subprocess.run(["npm", "install", "--offline", "--no-audit", "--silent"], cwd=root, check=True)
    write(root, {"packages/calc/index.js": "module.exports = (n) => n * n;\n"})
    write(root, {"calc.test.js": test.replace("6", "9")})
    assert kinds(root, run=True) == CHANGED


ASKING_GIT = "import subprocess; subprocess.run('git log -1 -s'.split(), check=True)\n"


def test_a_shallow_blobless_clone_is_replayed_and_can_ask_git(root, tmp_path):
    commit(write(root, {"calc.py": ASKING_GIT + GOOD}))
    git(root, "switch", "-qc", "work")
    commit(write(root, {"calc.py": ASKING_GIT + BAD, "test_calc.py": PINNED}))
    git(root, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "-q", "--depth=2", "--filter=blob:none", root.as_uri(), "clone")
    assert kinds(tmp_path / "clone", run=True, base="HEAD~1") == CHANGED


@pytest.mark.skipif(sys.platform == "win32" or os.geteuid() != 0, reason="needs root")
def test_a_repository_of_another_user_is_replayed(root, monkeypatch):
    write(root, {"calc.py": BAD, "test_calc.py": PINNED})
    for path in (root, *root.rglob("*")):
        os.chown(path, 12345, 12345)
    settings = {"COUNT": "1", "KEY_0": "safe.directory", "VALUE_0": str(root)}
    for name, value in settings.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    assert kinds(root, run=True) == CHANGED


def test_a_change_inside_a_submodule_is_replayed(root, tmp_path):
    checks = policy(tests={"argv": UNITTEST["argv"], "cwd": "calc"})
    outer = repository(tmp_path.resolve() / "outer", {"failure-lens.toml": checks})
    git(outer, "-c", "protocol.file.allow=always", "submodule", "add", "-q", root)
    commit(outer)
    write(outer / "calc", {"calc.py": BAD, "test_calc.py": PINNED})
    assert kinds(outer, run=True) == CHANGED
    commit(outer / "calc")
    commit(outer)
    assert kinds(outer, run=True, base="HEAD~1") == CHANGED
