import re

import pytest

from receipt_core import globs, system
from receipt_core.globs import GlobError, GlobSet
from tests.support import posix_only


def matches(glob, path):
    return GlobSet([glob]).matches(path)


@pytest.mark.parametrize(
    ("glob", "path"),
    [
        ("*.py", "a/b/c.py"),
        ("src", "src/deep/a.py"),
        ("src", "lib/src/a.py"),
        ("src/", "src/a.py"),
        ("src/**", "src/deep/a.py"),
        ("src/**/a.py", "src/a.py"),
        ("**/b/**/c/*.py", "b/b/x/c/c/d.py"),
        ("./a.py", "a.py"),
        (".", "any/thing"),
        ("*.{js,ts{,x}}", "a.tsx"),
        ("{src,lib}/**/*.py", "lib/a.py"),
        ("{a}", "{a}"),
        ("a*b*c", "abcbc"),
        ("*.[jt]s", "a.ts"),
        ("[!a-c]", "d"),
        ("app/[id]/*.[jt]s", "app/[id]/page.ts"),
        ("app/[...slug]/**", "app/[...slug]/page.ts"),
        ("[z-a]", "[z-a]"),
        ("a[", "a["),
        ("*", "line\nbreak"),
    ],
)
def test_a_glob_matches(glob, path):
    assert matches(glob, path)


@pytest.mark.parametrize(
    ("glob", "path"),
    [
        ("*.py", "a.pyc"),
        ("src", "srcs/a.py"),
        ("src/", "src"),
        ("/src", "lib/src/a.py"),
        ("./a.py", "lib/a.py"),
        ("src/*.py", "src/deep/a.py"),
        ("a?b", "a/b"),
        ("a[!x]b", "a/b"),
    ],
)
def test_a_glob_does_not_match(glob, path):
    assert not matches(glob, path)


def test_the_last_match_decides():
    selection = GlobSet(["src", "!*.md", "src/README.md"])
    assert selection.matches("src/README.md")
    assert not selection.matches("src/notes.md", default=True)
    assert selection.matches("elsewhere", default=True)


@posix_only
def test_a_backslash_escapes_a_wildcard():
    assert matches(r"a\*", "a*")
    assert not matches(r"a\*", "ab")


def test_on_windows_a_backslash_separates_and_case_is_ignored(monkeypatch):
    monkeypatch.setattr(system, "IS_WINDOWS", True)
    monkeypatch.setattr(system, "NAMES_IGNORE_CASE", True)
    assert matches(r"SUB\A.md", "sub/a.md")


@pytest.mark.parametrize("glob", ["{a,b}" * 40, "}a,b{", "[[:nonsense:]]"])
def test_a_malformed_glob_is_refused_by_name(glob):
    with pytest.raises(GlobError, match=re.escape(glob)):
        globs.translate(glob)


@pytest.mark.parametrize(
    ("glob", "path"),
    [
        ("*a" * 40 + "b", "a" * 250),
        ("**/a/" * 40 + "b", "a/" * 500),
        ("*a*/" * 40 + "b", "aaaa/" * 100),
        ("[!a]" * 60 + "b", "[!a]" * 60),
    ],
    ids=["stars", "folders", "both", "brackets"],
)
def test_a_glob_built_to_backtrack_is_answered(glob, path):
    assert not matches(glob, path)
