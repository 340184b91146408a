import os
import shutil

import pytest

from receipt_core.digest import digest
from receipt_core.tree import changes, scan, snapshot
from receipt_core.tree.manifest import IGNORED
from tests.support import commit, git, posix_only, repository, write


def changed_by(edit, root, **options):
    """Return the paths that differ once these files have been written."""
    before = snapshot(root, **options)
    write(root, edit)
    after = snapshot(root, **options)
    assert after.complete
    return [change.path for change in changes(before.files, after.files)]


@pytest.mark.parametrize("make", [repository, write])
@pytest.mark.parametrize(
    "rules",
    [
        {".gitignore": "gen/"},
        {".gitignore": "gen/*\n!gen/.gitkeep"},
        {".gitignore": "*.py"},
        {"gen/.gitignore": "*"},
        {"gen/.gitignore": "*\n!.gitignore"},
    ],
    ids=str,
)
def test_a_named_folder_counts_whole_however_it_is_ignored(tmp_path, make, rules):
    make(tmp_path, rules | {"gen/.gitkeep": "", "gen/api.py": "one"})
    assert changed_by({"gen/api.py": "two"}, tmp_path) == []
    assert changed_by({"gen/api.py": "three"}, tmp_path, extra=["gen"]) == ["gen/api.py"]


def test_naming_a_folder_adds_only_its_ignored_files_and_no_caches(tmp_path):
    files = ["src/a.py", "src/b.log", "src/__pycache__/a.pyc", "src/node_modules/c.js", "src2/d.py"]
    repository(tmp_path, dict.fromkeys(files, "") | {".gitignore": "*.log\nnode_modules"})
    [added] = changes(snapshot(tmp_path).files, snapshot(tmp_path, extra=["src"]).files)
    assert added == ("src/b.log", None, IGNORED + digest(""))


@posix_only
def test_naming_a_link_to_a_listed_folder_adds_only_the_ignored_files(tmp_path):
    repository(tmp_path, {".gitignore": "*.log", "real/a.py": "", "real/b.log": ""})
    (tmp_path / "lib").symlink_to("real")
    added = changes(snapshot(tmp_path).files, snapshot(tmp_path, extra=["lib"]).files)
    assert [change.path for change in added] == ["lib/b.log"]


def test_a_named_folder_includes_what_a_nested_repository_ignores(tmp_path):
    repository(tmp_path, {"vendor/README": ""})
    repository(tmp_path / "vendor/lib", {".gitignore": "*.log", "a.py": ""})
    edit = {"vendor/lib/b.log": ""}
    assert changed_by(edit, tmp_path, extra=["vendor"]) == ["vendor/lib/b.log"]
    assert snapshot(tmp_path, extra=["vendor"]).files["vendor/lib/a.py"] == digest("")


def test_files_in_the_folder_of_an_uninitialised_submodule_count(tmp_path):
    repository(tmp_path, {"a.py": ""})
    repository(tmp_path / "lib", {"b.py": ""})
    commit(tmp_path)
    git(tmp_path, "clone", "-q", ".", "clone")
    assert changed_by({"lib/deep/c.py": ""}, tmp_path / "clone") == ["lib/deep/c.py"]


def test_a_folder_beside_the_root_is_listed_as_git_lists_it(tmp_path):
    repository(tmp_path, {".gitignore": "*.log", "app/a.py": "", "common/b.py": "", "c.py": ""})
    edit = {"../common/b.py": "new", "../common/c.log": "", "../c.py": "new"}
    assert changed_by(edit, tmp_path / "app", beside=["../common"]) == ["../common/b.py"]


def test_a_named_folder_beside_the_root_counts_whole(tmp_path):
    repository(tmp_path, {".gitignore": "*.log", "app/a.py": "", "common/b.py": ""})
    edit = {"../common/b.py": "new", "../common/c.log": ""}
    assert changed_by(edit, tmp_path / "app", extra=["../common"]) == sorted(edit)


def test_the_folder_above_does_not_bring_the_root_in_again(tmp_path):
    repository(tmp_path, {"app/a.py": "", "b.py": ""})
    assert set(snapshot(tmp_path / "app", extra=[".."]).files) == {"a.py", "../b.py"}


@posix_only
def test_two_links_to_one_folder_list_it_under_both_names(tmp_path):
    write(tmp_path, {"outside/a.py": "", "app/b.py": ""})
    (tmp_path / "app/one").symlink_to("../outside")
    (tmp_path / "app/two").symlink_to("../outside")
    assert changed_by({"one/a.py": "new"}, tmp_path / "app") == ["one/a.py", "two/a.py"]


@posix_only
def test_folders_that_all_link_to_each_other_are_finite_and_show_an_edit(tmp_path, monkeypatch):
    monkeypatch.setattr(scan, "MAX_REPEATED_NAMES", 0)
    names = [f"folder{number}" for number in range(15)]
    write(tmp_path, {f"outside/{name}/a.py": "" for name in names} | {"app/b.py": ""})
    for name in names:
        (tmp_path / "app" / name).symlink_to(tmp_path / "outside" / name)
        for other in names:
            (tmp_path / "outside" / name / other).symlink_to(f"../{other}")
    assert changed_by({}, tmp_path / "app") == []
    changed = changed_by({"folder7/a.py": "new"}, tmp_path / "app")
    assert "folder7/a.py" in changed
    assert "folder0/folder7/" in changed


@posix_only
def test_a_folder_that_a_link_has_replaced_is_listed_through_the_link_alone(tmp_path):
    root = repository(tmp_path / "app", {"lib/a.py": ""})
    shutil.move(root / "lib", tmp_path / "lib")
    os.symlink("../lib", root / "lib")
    assert snapshot(root).files == {"lib": "link:../lib", "lib/a.py": f"linked:{digest('')}"}
