"""Splitting a POSIX command line into its steps. Nothing is expanded or run."""

import re
from typing import NamedTuple

_TOKEN = re.compile(
    r"""
      (?P<space>     [ \t\r]++ | \\\n | \#[^\n]*+ | 2>&1(?![^\s;&|)]) )
    | (?P<redirect>  \d?[<>]++&? | &>++ )
    | (?P<operator>  && | \|[|&]? | [;&()`\n] )
    | (?P<word>      (?: [^\s'"\\;&|<>()`] | \\. | '[^']*+' | "(?:[^"\\]|\\.)*+" )++ )
    | (?P<stray>     . )
    """,
    re.VERBOSE | re.DOTALL,
)
# The patterns below are compiled only for a command that needs them.
_QUOTED = r"""(?s)\\(.)|'([^']*)'|"((?:[^"\\]|\\.)*)\""""
_HERE_DOCUMENT = r"""(?ms)<<-?[ \t]*(['"]?)(\w+)\1([^\n]*\n).*?(?:^[ \t]*\2$|\Z)"""


class Step(NamedTuple):
    """One simple command."""

    words: list[str]
    then: list[str]  # the operators between it and the next step, or the end
    is_redirected: bool = False  # other than by `2>&1`
    is_literal: bool = True  # the shell passes its words on as they stand


def parse(command: str) -> list[Step]:
    """Return a command line's steps, those in subshells and substitutions too."""
    if "<<" in command:
        command = re.sub(_HERE_DOCUMENT, r"<<\2\3", command)
    command = command.strip()
    if command.startswith("(") and command.endswith(")"):
        command = command[1:-1]

    steps: list[Step] = []
    for token in _TOKEN.finditer(command):
        if token.lastgroup == "space":
            continue
        if token.lastgroup == "operator":
            if steps:
                steps[-1].then.append(token[0])
            continue
        if not steps or steps[-1].then:
            steps.append(Step([], []))
        step = steps[-1]
        if token.lastgroup == "redirect":
            steps[-1] = step._replace(is_redirected=True)
        else:
            step.words.append(_unquote(token[0]))
            if token.lastgroup == "stray" or _is_expanded(token[0]):
                steps[-1] = step._replace(is_literal=False)
    return steps


def _has_quotes(word: str) -> bool:
    return "'" in word or '"' in word or "\\" in word


def _unquote(word: str) -> str:
    return re.sub(_QUOTED, _quoted_text, word) if _has_quotes(word) else word


def _quoted_text(match: re.Match[str]) -> str:
    escaped, in_single_quotes, in_double_quotes = match.groups()
    if in_double_quotes:
        return re.sub(r'\\([$`"\\])', r"\1", in_double_quotes)
    return escaped or in_single_quotes or ""


def _is_expanded(word: str) -> bool:
    """Tell whether the shell would put a variable's value, or the names of files, in its place."""
    if _has_quotes(word):
        if any("$" in text or "`" in text for _, _, text in re.findall(_QUOTED, word)):
            return True
        word = re.sub(_QUOTED, "", word)
    return any(character in word for character in "$*?[{")
