import os
import random
import shutil
import subprocess
import sys
import time

import pytest

from failure_lens import FailureLens
from receipt_core.tree import listing, table
from tests.support import commit, git, policy, posix_only, repository, write

FILES = {"src/a.py": "one", "docs/b.md": "two", ".gitignore": "out/\n.env\n.venv/\nnode_modules/\n"}


def ran(root, files=FILES, with_git=True, **keys):
    checks = policy(main={"code": "", **keys}, other={"code": "", "report": "junit.xml"})
    (repository if with_git else write)(root, files | {"failure-lens.toml": checks})
    lens = FailureLens(root)
    assert lens.run(["main"]).freshness == "fresh"
    return lens


def standing(lens):
    status = lens.status()[0]
    return status.freshness, "; ".join(status.reasons)


FRESH = ("fresh", "")


def edit_unseen(root):
    before = (root / "src/a.py").stat()
    write(root, {"src/a.py": "two"})
    os.utime(root / "src/a.py", ns=(before.st_atime_ns, before.st_mtime_ns))


@posix_only
@pytest.mark.parametrize("with_git", [True, False])
def test_each_change_is_stale_by_name_and_its_undoing_is_fresh(tmp_path, with_git):
    lens, file = ran(tmp_path, with_git=with_git), tmp_path / "src/a.py"
    if with_git:
        git(tmp_path, "update-index", "--assume-unchanged", "src/a.py")
    time.sleep(0.06)  # so that the stat cache vouches for the files
    assert standing(lens) == FRESH
    for change, undo, reason in [
        (lambda: edit_unseen(tmp_path), lambda: file.write_text("one"), "src/a.py was modified"),
        (lambda: file.chmod(0o755), lambda: file.chmod(0o644), "src/a.py was made executable"),
        (
            lambda: file.rename(tmp_path / "c"),
            lambda: (tmp_path / "c").rename(file),
            "c was added; src/a.py was removed",
        ),
    ]:
        change()
        assert standing(lens) == ("stale", reason)
        undo()
        assert standing(lens) == FRESH
    for name in ("build/x", "cache/x", ".env.test"):
        write(tmp_path, {name: ""})
        assert standing(lens) == ("stale", f"{name} was added")
        (tmp_path / name).unlink()
    file.touch()
    write(
        tmp_path,
        dict.fromkeys(
            ["out/x", ".env", "src/__pycache__/a.pyc", ".pytest_cache/x", "junit.xml"], "x"
        ),
    )
    assert standing(lens) == FRESH


def test_a_tracked_cache_counts_unless_it_is_pythons_own_bytecode(tmp_path):
    lens = ran(tmp_path, FILES | {"__pycache__/kept.py": "1"})
    commit(write(tmp_path, {"src/__pycache__/a.cpython-311.pyc": "1"}))
    assert standing(lens) == FRESH
    write(tmp_path, {"__pycache__/kept.py": "2"})
    assert standing(lens) == ("stale", "__pycache__/kept.py was modified")


def test_inputs_choose_the_files_and_an_exact_path_counts_though_ignored(tmp_path):
    lens = ran(tmp_path, inputs=["**", "!docs/**", "docs/api.md", ".env"])
    write(tmp_path, {"docs/b.md": "edited"})
    assert standing(lens) == FRESH
    write(tmp_path, {"docs/api.md": "", ".env": "A=1"})
    assert standing(lens) == ("stale", ".env was added; docs/api.md was added")


def test_only_this_checks_policy_counts(tmp_path):
    lens = ran(tmp_path)
    write(
        tmp_path,
        {
            "failure-lens.toml": "# note\n"
            + policy(main="", other={"code": "1", "inputs": [".env"]}),
            ".env": "",
        },
    )
    assert standing(lens) == FRESH
    write(tmp_path, {"failure-lens.toml": policy(main={"code": "", "env": {"A": "1"}})})
    assert standing(lens) == ("stale", "its policy changed: env")


def test_a_check_that_rewrites_its_inputs_names_them(tmp_path):
    lens = FailureLens(
        write(tmp_path, {"failure-lens.toml": policy(fix="open('a.py', 'w').write('tidy')")})
    )
    assert lens.run().results[0].reasons == ("changed while the check ran: a.py",)
    assert lens.run().freshness == "fresh"


@posix_only
def test_links_and_nested_repositories(tmp_path):
    root, outside = (
        write(tmp_path / "p", {"lib/x": "1", "lib/y": "1", "src/a.py": ""}),
        write(tmp_path / "o", {"f": "1"}),
    )
    (root / "src/in").symlink_to("../lib/x")
    (root / "src/out").symlink_to(outside)
    repository(root / "src/nested", {"n": "1"})
    lens = ran(root, inputs=["src/**"])
    write(root, {"lib/y": "2"})
    assert standing(lens) == FRESH
    for file, name in (
        (root / "lib/x", "lib/x"),
        (outside / "f", "src/out/f"),
        (root / "src/nested/n", "src/nested/n"),
    ):
        file.write_text("2")
        assert standing(lens) == ("stale", f"{name} was modified")
        file.write_text("1")
    (root / "src/in").unlink()
    (root / "src/in").symlink_to("../lib/y")
    assert standing(lens) == ("stale", "lib/y was modified; the link src/in was retargeted")


@pytest.mark.skipif(sys.platform != "linux", reason="needs names that are not UTF-8")
def test_odd_files_a_subfolder_and_an_inner_worktree_upset_nothing(tmp_path):
    root = write(
        tmp_path / "sub", {"failure-lens.toml": policy(a=""), os.fsdecode(b"caf\xe9"): "1"}
    )
    os.mkfifo(root / "pipe")
    git(tmp_path, "init", "-q")
    lens = FailureLens(root)
    lens.run()
    assert not list((tmp_path / ".git/objects").glob("??"))
    commit(tmp_path)
    git(tmp_path, "worktree", "add", root / "inner")
    write(tmp_path, {"beside": ""})
    index = (tmp_path / ".git/index").read_bytes()
    assert standing(lens) == FRESH
    assert (tmp_path / ".git/index").read_bytes() == index
    write(root, {os.fsdecode(b"caf\xe9"): "2"})
    assert standing(lens)[0] == "stale"


def test_a_variable_is_compared_only_by_an_asker_who_has_it(tmp_path, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "one")
    lens = ran(tmp_path, pass_env=["DATABASE_URL"])
    monkeypatch.setenv("DATABASE_URL", "two")
    assert standing(lens) == ("stale", "the variable DATABASE_URL changed")
    monkeypatch.delenv("DATABASE_URL")
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "elsewhere"))
    assert standing(lens) == FRESH


@posix_only
def test_the_recorded_executable_is_examined_whatever_the_askers_path(tmp_path, monkeypatch):
    tool = write(tmp_path / "bin", {"tool": "#!/bin/sh\n"}) / "tool"
    tool.chmod(0o755)
    lens = FailureLens(write(tmp_path / "p", {"failure-lens.toml": policy(a={"argv": ["tool"]})}))
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(tool.parent))
        assert lens.run().passed
    tool.touch()
    assert standing(lens) == FRESH
    tool.write_text("#!/bin/sh\n# upgraded\n")
    assert standing(lens) == ("stale", "the executable tool changed")


def test_the_projects_own_environment_is_used_and_watched(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / ".venv"], check=True)
    site = next((tmp_path / ".venv").rglob("site-packages"))
    write(site, {"left-1.0.dist-info/RECORD": "left.py,sha256=a"})
    lens = ran(tmp_path, code="import sys; print(sys.prefix)")
    assert lens.evidence("latest", "main").text.replace("\\", "/") == "<project>/.venv"
    write(site, {"left-1.0.dist-info/RECORD": "left.py,sha256=b", "pad-2.0.dist-info/RECORD": ""})
    write(tmp_path, {"node_modules/.package-lock.json": "{}"})
    reasons = "node_modules/.package-lock.json appeared; the package left changed; the package pad was installed"
    assert standing(lens) == ("stale", reasons)


def test_what_cannot_be_told_is_unknown_with_its_cause(tmp_path, monkeypatch):
    lens = ran(tmp_path)
    write(tmp_path, {"src/a.py": "new"})

    def refuse(path):
        raise PermissionError(13, "Permission denied")

    with monkeypatch.context() as patch:
        patch.setattr(table, "digest_file", refuse)
        assert standing(lens)[0] == "unknown"
        assert "src/a.py: Permission denied" in standing(lens)[1]
    monkeypatch.setattr(listing, "MAX_FILES", 2)
    assert standing(lens) == ("unknown", "the tree has more than 2 files")


def test_both_outcomes_on_the_same_inputs_are_flaky(tmp_path):
    lens = ran(tmp_path, code="import os; exit(os.path.exists('out/x') or os.path.exists('bug'))")
    write(tmp_path, {"bug": ""})
    assert (lens.run(["main"]).passed, lens.status()[0].flaky) == (False, False)
    (tmp_path / "bug").unlink()
    write(tmp_path, {"out/x": ""})
    assert (lens.run(["main"]).passed, lens.status()[0].flaky) == (False, True)


def everything(root):
    """The oracle: read every file that is not git's, ours or ignored."""
    found = {}
    for path in root.rglob("*"):
        name = path.relative_to(root)
        if name.parts[0] not in (".git", ".failure-lens", "out") and (
            path.is_symlink() or path.is_file()
        ):
            found[name] = (
                os.readlink(path)
                if path.is_symlink()
                else (path.read_bytes(), path.stat().st_mode & 0o100)
            )
    return found


@posix_only
@pytest.mark.parametrize("seed", range(3))
def test_random_edits_and_git_operations_agree_with_hashing_everything(tmp_path, seed):
    chance, lens = random.Random(seed), ran(tmp_path)
    at_run, verdicts = everything(tmp_path), set()

    def put(path):
        before = path.exists() and path.stat()
        path.parent.mkdir(exist_ok=True)
        path.write_text(chance.choice(["one", "two"]))
        if before:
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    def link(path):
        (tmp_path / "link").unlink(missing_ok=True)
        (tmp_path / "link").symlink_to(path.relative_to(tmp_path))

    def try_git(*lines):
        for line in lines:
            subprocess.run(["git", *line.split()], cwd=tmp_path, capture_output=True)

    actions = [
        *[put] * 4,
        link,
        lambda path: path.unlink(missing_ok=True),
        lambda path: path.exists() and path.chmod(chance.choice([0o644, 0o755])),
        lambda path: path.exists() and path.touch(),
        lambda path: path.exists() and shutil.move(path, tmp_path / "moved"),
        lambda path: time.sleep(0.06),
        lambda path: try_git("add -A"),
        lambda path: try_git("add -A", "commit -m x"),
        lambda path: try_git("stash -u", "stash pop"),
        lambda path: try_git("stash"),
        lambda path: try_git("checkout -B side", "checkout main"),
        lambda path: try_git("rm --cached src/a.py"),
    ]
    for _ in range(80):
        chance.choice(actions)(tmp_path / chance.choice(["src/a.py", "docs/b.md", "new", "out/x"]))
        is_behind_link = (tmp_path / "link").is_symlink() and os.readlink(
            tmp_path / "link"
        ) == "out/x"
        if (
            is_behind_link
        ):  # an ignored file counts once a link leads to it, which the oracle does not model
            (tmp_path / "link").unlink()
        verdicts.add(expected := "fresh" if everything(tmp_path) == at_run else "stale")
        assert standing(lens)[0] == expected
        if expected == "stale" and chance.random() < 0.4:
            lens.run(["main"])
            at_run = everything(tmp_path)
    assert verdicts == {"fresh", "stale"}
