"""Reading shell scripts well enough to see which commands they run."""

import re
import shlex
from typing import NamedTuple

_MAX_LINE_LENGTH = 10_000
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_OPERATOR = re.compile(r"[();<>|&]+")
_LEADING_WORDS = frozenset(
    {"if", "then", "else", "do", "!", "{", "time", "exec", "env", "export", "cross-env"}
)


class SimpleCommand(NamedTuple):
    """A program with its arguments, and the variables that are set for it."""

    words: tuple[str, ...]  # empty if variables are only set
    env: tuple[tuple[str, str], ...] = ()


class Script(NamedTuple):
    """The commands of a script, in order."""

    commands: list[SimpleCommand]
    is_plain: bool  # they simply run one after another, and each could run without a shell


def parse(text: str) -> Script:
    """Split a script into its commands. A line that cannot be understood is passed over."""
    commands = []
    is_plain = not re.search(r"[$`]", text)
    for line in text.replace("\\\n", " ").split("\n"):
        tokens = _tokens(line)
        if tokens is None:
            is_plain = False
            continue
        if any(_OPERATOR.fullmatch(token) and token not in ("&&", ";") for token in tokens):
            is_plain = False
        commands += _commands(tokens)
    if any(command.words[:1] == ("cd",) for command in commands):
        is_plain = False
    return Script(commands, is_plain)


def _tokens(line: str) -> list[str] | None:
    if len(line) > _MAX_LINE_LENGTH or "\0" in line:
        return None
    lexer = shlex.shlex(re.sub(r"\s\d>", " >", line), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:  # a quotation goes on in the next line
        return None


def _commands(tokens: list[str]) -> list[SimpleCommand]:
    groups: list[list[str]] = [[]]
    for previous, token in zip(["", *tokens], tokens, strict=False):
        if _is_redirection(token) or _is_redirection(previous):
            continue
        if _OPERATOR.fullmatch(token):
            groups.append([])
        else:
            groups[-1].append(token)
    return [_command(words) for words in groups if words]


def _is_redirection(token: str) -> bool:
    return bool(_OPERATOR.fullmatch(token)) and ("<" in token or ">" in token)


def _command(words: list[str]) -> SimpleCommand:
    env = []
    for position, word in enumerate(words):
        assignment = _ASSIGNMENT.fullmatch(word)
        if assignment:
            env.append((assignment[1], assignment[2]))
        elif word not in _LEADING_WORDS:
            return SimpleCommand(tuple(words[position:]), tuple(env))
    return SimpleCommand((), tuple(env))
