"""Choosing the files whose change makes a check's result stale.

A file that is wrongly left out lets a result stay fresh when it should not. So every file is an
input, but for documents and agents' settings that nothing in the project is seen to read.
"""

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property

from failure_lens.policy.scaffold.candidates import Candidate
from failure_lens.policy.scaffold.project import Project, is_within

_PROSE = "{md,rst,adoc}"
_DOCS_FOLDERS = ("docs", "doc", ".changeset", ".github")
_PERSONAL_SETTINGS = "/.claude/settings.local.json"
_AGENT_FOLDERS = (".claude", ".codex", ".cursor", ".gemini", ".opencode")
_AGENT_FILES = (".mcp.json", "opencode.json", ".vscode/mcp.json", ".github/hooks", "umbrella.toml")
_MANIFESTS = ("package.json", "pyproject.toml", "Cargo.toml", "go.mod")

_PROSE_FILE = re.compile(r"[\w.+-]+\.(?:md|rst|adoc)")
_NOTICE_FILE = re.compile(
    r"(?:README|CHANGE(?:LOG|S)|NEWS|HISTORY|AUTHORS|CONTRIBUTORS|LICEN[CS]E|COPYING)(?:\.txt)?"
)
# A suffix or a glob, as in `.endsWith(".md")` and `--doctest-glob=*.rst`.
_ANY_PROSE = re.compile(r"""(?:\*|["'`]|\\)\.(?:\{[\w,]*)?(?:md|rst|adoc)\b""")
_DOCS_PATH = re.compile(r"""(?:["'`=]|\./|(?<!\S))(docs?|\.changeset)(?:["'`/]|(?!\S))""")
_DOCUMENT_TESTERS = re.compile(
    r"[Ss]ybil|mktestdocs|phmdoctest|doc[-_]comment|skeptic"
    r"|pytest[-_](?:codeblocks|examples|markdown|doctestplus)"
)
_HINT = re.compile(
    "|".join(
        [
            r"(?:md|rst|adoc)\b|doc|changeset",
            _NOTICE_FILE.pattern,
            _DOCUMENT_TESTERS.pattern,
            *map(re.escape, _AGENT_FOLDERS + _AGENT_FILES),
        ]
    )
)
_REMARK = re.compile(r"\s*(?:#(?![!\[])|//(?!go:)|/?\*)")
_URL = re.compile(r"://[^\s\"'`]*")
# These name the README only to publish it, or build the documents and test nothing.
_ONLY_FOR_PUBLISHING = re.compile(
    r"(?:^|/)(?:setup\.py|\.[^/]*|noxfile\.py)$|^docs?/conf\.py$|^\.[^/]*/"
)
_TEST_SETTING = re.compile(r"\b(?:testpaths|addopts|doctest\w*)\b(?:.*\[[^\]]*|.*(?:\n[ \t].*)*)")


class InputChooser:
    """Writes the `inputs` of a project's checks."""

    def __init__(self, project: Project) -> None:
        self._top = project.top

    def inputs(self, candidate: Candidate) -> tuple[str, ...]:
        """Return the globs of a check's inputs. The last one that matches a file decides."""
        globs = ["**", *candidate.scope]
        if _reads_all_text(candidate):
            return (*globs, f"!{_PERSONAL_SETTINGS}")
        lines = [*self._mentioning_lines, *map(" ".join, candidate.commands)]
        return (*globs, *self._without_prose(candidate, lines), *_without_agent_settings(lines))

    def _without_prose(self, candidate: Candidate, lines: list[str]) -> list[str]:
        text = "\n".join(lines)
        if _ANY_PROSE.search(text) or _DOCUMENT_TESTERS.search(text):
            return []
        globs = []
        for folder in dict.fromkeys([".", candidate.package]):
            globs += self._without_prose_in(folder, text)
        named_folders = {match for line in lines for match in _DOCS_PATH.findall(line)}
        for name in _DOCS_FOLDERS:
            docs = self._top.child(name)
            is_package = docs.first(*_MANIFESTS) or is_within(candidate.package, [name])
            if docs.matching(f"*.{_PROSE}") and name not in named_folders and not is_package:
                globs.append(f"!/{name}/**/*.{_PROSE}")
        return globs

    def _without_prose_in(self, folder: str, text: str) -> list[str]:
        """Leave out the documents that lie right in a folder, but for those that are named."""
        if not re.fullmatch(r"[\w@./-]+", folder):
            return []  # it would have to be escaped in a glob
        start = posixpath.normpath(f"/{folder}").rstrip("/")
        globs = [f"!{start}/*.{_PROSE}"]
        for name in self._top.child(folder).files():
            if _NOTICE_FILE.fullmatch(name) and not re.search(f"""["'/]{name}["']""", text):
                globs.append(f"!{start}/{name}")
            elif _PROSE_FILE.fullmatch(name) and name in text:
                globs.append(f"{start}/{name}")
        return globs

    @cached_property
    def _mentioning_lines(self) -> list[str]:
        """The lines of code and of test settings that may be about documents or agents' files."""
        lines: list[str] = []
        for text in self._code_and_test_settings():
            lines += filter(_may_mention, _URL.sub("", text).split("\n"))
        return list(dict.fromkeys(lines))

    def _code_and_test_settings(self) -> Iterator[str]:
        for file in self._top.code_files():
            if not _ONLY_FOR_PUBLISHING.search(file):
                yield self._top.text(file)
        for file in self._top.matching("*.{toml,cfg,ini}"):
            settings = self._top.text(file)
            yield from _TEST_SETTING.findall(settings)
            yield from _DOCUMENT_TESTERS.findall(settings)


def _may_mention(line: str) -> bool:
    return bool(_HINT.search(line)) and not _REMARK.match(line)


def _reads_all_text(candidate: Candidate) -> bool:
    """Tell whether a check may look at any text, as a formatter or an unknown linter does."""
    if candidate.reads_all_text:
        return True
    for tool_use in candidate.tool_uses:
        has_glob = any("*" in word for word in tool_use.arguments)
        if tool_use.tool.reads_all_text and (tool_use.is_for_whole_tree or has_glob):
            return True
    has_unknown_tool = len(candidate.tool_uses) < len(candidate.commands)
    return candidate.role in ("lint", "format") and has_unknown_tool


def _without_agent_settings(lines: list[str]) -> list[str]:
    text = "\n".join(lines)

    def is_unnamed(path: str) -> bool:
        return not re.search(rf"""["'`/]{re.escape(path)}["'`/]""", text)

    folders = list(filter(is_unnamed, _AGENT_FOLDERS))
    files = list(filter(is_unnamed, _AGENT_FILES))
    globs = []
    if folders:
        globs.append(f"!/{_any_of(folders)}/**/*.{{json,toml,md,mdc}}")
    if ".claude" not in folders:
        globs.append(f"!{_PERSONAL_SETTINGS}")
    if files:
        globs.append(f"!/{_any_of(files)}")
    return globs


def _any_of(names: list[str]) -> str:
    if len(names) == 1:
        return names[0]
    return "{" + ",".join(names) + "}"
