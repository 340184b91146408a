"""Outside git, we must list what git would."""

import os
import random

import pytest

from receipt_core.tree.listing import walk_folder
from tests.support import git, posix_only, write

FOLDERS = ["", "a/", "b/", "a/b/", "a/a/", "b/c.py/", "a/b/d d/"]
NAMES = ["x.py", "y.txt", "ab", "#h", "!n", "[q]", "é", "z ", "s*"]
PARTS = [
    *["*", "*", "**", "a", "b", "*.py", "x.*", "?", "??", "*b*", "d d", "é", "{a,b}", "ab"],
    *["[a-c]", "[!a]*", "[[:alpha:]].py", "[]x].py", "[c-a]*", "[q]", "[a", "[a-]b", "[^/]b"],
    *["\\#h", "#h", "\\!n", "\\[q]", "z\\ ", "z ", "s\\*", "x\\"],
]


def random_line(chance):
    glob = "/".join(chance.choices(PARTS, k=chance.choice([1, 1, 1, 2, 2, 3])))
    return chance.choice(["", "", "!", "/", "!/"]) + glob + chance.choice(["", "", "", "/", "\r"])


def listed_by_us(root):
    return [os.fsdecode(name) for name in walk_folder(root).names()]


def listed_by_git(root):
    return sorted(git(root, "ls-files", "-z", "--others", "--exclude-standard").split("\0")[:-1])


@posix_only
@pytest.mark.parametrize("seed", range(3))
def test_random_rules_hide_what_they_hide_from_git(tmp_path, seed):
    chance = random.Random(seed)
    write(tmp_path, {folder + name: "" for folder in FOLDERS for name in NAMES})
    git(tmp_path, "init", "-q")
    for _ in range(60):
        rules = {}
        for folder in ("", "a/"):
            lines = [random_line(chance) for _ in range(chance.randint(0, 4))]
            rules[f"{folder}.gitignore"] = "\n".join(lines)
        write(tmp_path, rules)
        assert listed_by_us(tmp_path) == listed_by_git(tmp_path), rules


def test_a_list_of_exceptions_keeps_its_subfolders(tmp_path):
    write(tmp_path, {".gitignore": "*\n!*/\n!*.py\n", "src/deep/a.py": "", "src/b.txt": ""})
    assert listed_by_us(tmp_path) == ["src/deep/a.py"]
