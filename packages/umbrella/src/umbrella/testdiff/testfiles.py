"""Finding the tests in a source file, and the marks that skip them, by a table of patterns."""

import re
from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

from receipt_core.digest import digest

_NEVER = "(?!)"
_QUOTED = r""""(?:[^"\\\n]|\\.)*+"?"""
_APOSTROPHED = r"'(?:[^'\\\n]|\\.)*+'?"
_SLASH_COMMENT = r"//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)"


class Language(NamedTuple):
    """Patterns are compiled when a test file has changed, and not on every run of the stop hook."""

    files: str
    noise: str  # comments and the like; what the group `keep` matches stays
    declaration: str  # a test, with its `name`, or else a group of tests
    skip: str  # in a test or the head of its group, decorators included
    skip_file: str = _NEVER
    focus: str = _NEVER  # skips every test of the file that lacks it
    marker: str = ""  # what a declaration must carry to be a test


_LANGUAGES = (
    Language(
        files=r"(?:^|/)(?:test[^/]*|[^/]*_tests?)\.py\Z",
        noise=rf"""#[^\n]*|"{{3}}[\s\S]*?(?:"{{3}}|\Z)|'{{3}}[\s\S]*?(?:'{{3}}|\Z)|(?P<keep>{_QUOTED}|{_APOSTROPHED})""",
        declaration=r"^[ \t]*+(?:(?:async )?def (?P<name>test\w*)|class \w+)",
        skip=r"@(?:\w+\.){0,3}(?:skip\w*|xfail|expectedFailure)\b|\bmark\.(?:skip|xfail)|\bpytest\.(?:skip|xfail)\("
        r"|\.skipTest\(|\bSkipTest\b|\b__test__ = False",
        skip_file=r"^pytestmark\b[^\n]*(?:\n[ \t][^\n]*){0,9}?\.(?:skip|xfail)|^__test__ = False"
        r"|\ballow_module_level\b|^raise [\w.]*SkipTest",
    ),
    Language(
        files=r"(?:[._-](?:test|spec)|(?:^|/)test|(?:^|/)(?:__tests__|tests?)/.+)\.[cm]?[jt]sx?\Z",
        noise=rf"{_SLASH_COMMENT}|(?P<keep>{_QUOTED}|{_APOSTROPHED}|`(?:[^`\\]|\\[\s\S])*+`?)",
        declaration=r"(?<![\w.$])(?:[xf]?describe|suite|context|test\.describe)(?:\.\w+){0,3}\("
        r"|(?<![\w.$])(?:[xf]?it|x?test)(?:\.(?:each|for|skipIf|runIf)[(`][\s\S]{0,2000}?[)`]|\.\w+){0,3}?"
        r"""\(\s*+(?P<quote>["'`])(?P<name>(?:\\.|[^\n]){1,300}?)(?P=quote)""",
        skip=r"(?<![\w.$])x(?:it|test|describe)\b|\b(?:skip|todo): *+(?!false)"
        r"|\b(?:it|test|describe|suite|context|this|t|ctx)(?:\.\w+)?\.(?:skip|skipIf|runIf|todo|fixme|failing|fails)\b",
        focus=r"(?<![\w.$])(?:f(?:it|describe)\(|(?:it|test|describe|suite|context)\.only\b)",
    ),
    Language(
        files=r"_test\.go\Z",
        noise=rf"{_SLASH_COMMENT.replace('//', '//(?!go:build)')}|`[^`]*+`?|(?P<keep>{_QUOTED}|{_APOSTROPHED})",
        declaration=r"^func (?:\([^)\n]*\) )?(?P<name>(?:Test(?!Main\()|Fuzz|Example)\w*)\(",
        skip=r"\.Skip(?:f|Now)?\(",
        skip_file=r"^//go:build ",
    ),
    Language(
        files=r"\.rs\Z",
        noise=rf"""{_SLASH_COMMENT}|(?P<keep>'\\?"'|"(?:[^"\\]|\\[\s\S])*+"?)""",
        declaration=r"\bfn (?P<name>\w+)|\bmod \w+ \{",
        skip=r"#\[(?:ignore\b|cfg_attr\([^\n]{0,200}\bignore\b|cfg\((?:any\(\)|false)\))",
        marker=r"#\[(?:\w+::)?(?:test|rstest|test_case)\b",
    ),
)
_SUFFIXES = (".py", ".js", ".jsx", ".cjs", ".mjs", ".ts", ".tsx", ".cts", ".mts", "_test.go", ".rs")


class Test(NamedTuple):
    file: str
    line: int
    name: str
    skips: int  # a count, so that a mark beside an earlier conditional one shows
    body: str  # a digest that survives renaming and indenting


def is_test_file(path: str) -> bool:
    return path.endswith(_SUFFIXES) and _language(path) is not None


def _language(path: str) -> Language | None:
    return next((language for language in _LANGUAGES if re.search(language.files, path)), None)


def find_tests(path: str, source: bytes) -> list[Test]:
    language = _language(path)
    if not language:
        return []
    text = source.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    text = re.sub(language.noise, lambda found: found["keep"] or "\n" * found[0].count("\n"), text)
    lines = text.split("\n")
    offsets = list(accumulate((len(line) + 1 for line in lines), initial=0))
    found = {
        bisect_right(offsets, at.start()) - 1: at["name"]
        for at in re.finditer(language.declaration, text, re.M)
    }
    rows = list(found)
    starts = [
        _decorators_start(lines, row, floor) for row, floor in zip(rows, [-1, *rows], strict=False)
    ]
    file_skips = len(re.findall(language.skip_file, text, re.M))
    any_focus = re.search(language.focus, text) is not None

    tests = []
    groups: list[tuple[int, int, bool]] = []  # the indent, skips and focus of each enclosing group
    for row, start, limit in zip(rows, starts, [*starts[1:], len(lines)], strict=False):
        indent, name = _indent(lines[row]), found[row]
        while groups and groups[-1][0] >= indent:
            groups.pop()
        _, skips, focused = groups[-1] if groups else (0, file_skips, False)
        end = next((at for at in range(row + 1, limit) if not _continues(lines[at], indent)), limit)
        block = "\n".join(lines[start:end])
        skips += len(re.findall(language.skip, block))
        focused = focused or re.search(language.focus, block) is not None
        if name is None:
            groups.append((indent, skips, focused))
        elif re.search(language.marker, block):
            body = "".join("".join(lines[row:end]).replace(name, "", 1).split())
            tests.append(
                Test(path, row + 1, name, skips + (any_focus and not focused), digest(body)[:16])
            )
    return tests


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _continues(line: str, indent: int) -> bool:
    """Whether a line still belongs to what was opened at that indent."""
    return (
        not line.strip()
        or _indent(line) > indent
        or (_indent(line) == indent and line[indent] in ")]}")
    )


def _decorators_start(lines: list[str], row: int, floor: int) -> int:
    start, indent = row, _indent(lines[row])
    for at in range(row - 1, floor, -1):
        if _indent(lines[at]) == indent and lines[at].startswith(("@", "#["), indent):
            start = at
        elif not _continues(lines[at], indent):
            break
    return start
