"""Cutting a file into units: Python by its syntax, and all else into windows of lines."""

import ast
import re
import threading
import warnings
from collections.abc import Iterable, Iterator

from failure_lens.context.units import MODULE, Unit

WINDOW_LINES = 40
WINDOW_CHARACTERS = 2000

_FILENAME = "<failure-lens>"
_PARSING = (
    threading.Lock()
)  # CPython 3.11 keeps one recursion counter for all threads that build a tree
_DEFINITION = re.compile(
    r"\b(?:def|class|function|func|fn|fun|interface|struct|enum|trait)[ \t]+(?:\([^()\n]{0,80}\)[ \t]*)?"
    r"(\w+)[ \t]*[({<:\[]"
    r"|\b(?:class|interface|type)[ \t]+([A-Z]\w+)[ \t]+(?:extends|implements|struct|interface|=)"
    r"|^(?:export[ \t]+)?(?:const|let|var)[ \t]+(\w+)"
    r"|^[ \t]{0,8}(?:[\w<>\[\],*&:]{1,60}[ \t]+){0,5}\*?(\w+)\([^;\n]{0,200}\{$",
    re.MULTILINE,
)
_KEYWORDS = frozenset(
    {"if", "for", "while", "switch", "catch", "function", "it", "test", "describe"}
)
_ASSIGNMENT = re.compile(r"^(\w+)(?::[^=\n]{1,80})?[ \t]*=(?!=)", re.MULTILINE)


def python_units(source: str, lines: list[str]) -> list[Unit] | None:
    """Units that hold `lines`, the redacted lines of `source`. None if the source does not parse."""
    try:
        with _PARSING:
            warnings.filterwarnings("ignore", module=_FILENAME)  # such as for an invalid escape
            tree = ast.parse(source, _FILENAME)
        return list(_scope(tree, MODULE, 1, len(lines), lines))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def text_units(lines: list[str], *, code: bool) -> list[Unit]:
    units = []
    for start, end in _windows(lines, 1, len(lines)):
        text = "\n".join(lines[start - 1 : end])
        names = ("".join(groups) for groups in _DEFINITION.findall(text)) if code else ()
        units.append(
            Unit(
                MODULE,
                start,
                end,
                False,
                _unique(name for name in names if name not in _KEYWORDS),
                text,
            )
        )
    return units


def _scope(scope: ast.AST, symbol: str, first: int, last: int, lines: list[str]) -> Iterator[Unit]:
    """The definitions in a module or class, and the code between them."""
    cursor = first
    for node in _definitions(scope):
        start, end = _first_line(node, lines, cursor), node.end_lineno or node.lineno
        yield from _between(symbol, cursor, start - 1, lines, opens=cursor == first)
        inner = node.name if symbol == MODULE else f"{symbol}.{node.name}"
        if isinstance(node, ast.ClassDef):
            yield from _scope(node, inner, start, end, lines)
        else:
            yield Unit(inner, start, end, False, node.name, "\n".join(lines[start - 1 : end]))
        cursor = end + 1
    yield from _between(symbol, cursor, last, lines, opens=cursor == first)


def _definitions(
    parent: ast.AST,
) -> Iterator[ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef]:
    """Those under `if` or `try` count too. A nested function is part of its outer one."""
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield node
        elif isinstance(node, ast.stmt | ast.ExceptHandler | ast.match_case):
            yield from _definitions(node)


def _first_line(
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef, lines: list[str], floor: int
) -> int:
    if not node.decorator_list:
        return node.lineno
    line = node.decorator_list[0].lineno  # of the expression, which brackets can put below its `@`
    return next(
        (at for at in range(line, floor - 1, -1) if lines[at - 1].lstrip().startswith("@")), line
    )


def _between(
    symbol: str, first: int, last: int, lines: list[str], *, opens: bool
) -> Iterator[Unit]:
    for start, end in _windows(lines, first, last):
        text = "\n".join(lines[start - 1 : end])
        if symbol == MODULE:
            defines = _unique(_ASSIGNMENT.findall(text))
        else:
            defines = symbol.rpartition(".")[2] if opens and start == first else ""
        yield Unit(symbol, start, end, True, defines, text)


def _windows(lines: list[str], first: int, last: int) -> Iterator[tuple[int, int]]:
    """Ranges with no blank line at either end, which break where the code does."""
    start = first
    while start <= last:
        if not lines[start - 1].strip():
            start += 1
            continue
        end, size = start, len(lines[start - 1])
        while (
            end < last
            and end - start + 1 < WINDOW_LINES
            and (size := size + len(lines[end])) < WINDOW_CHARACTERS
        ):
            end += 1
        if end < last:
            end = min(
                range(end, start + (end - start) // 4 - 1, -1),
                key=lambda at: _bond(lines[at - 1], lines[at]),
            )
        following = end + 1
        while not lines[end - 1].strip():
            end -= 1
        yield start, end
        start = following


def _bond(above: str, below: str) -> tuple[bool, int, bool]:
    """How strongly two lines belong together: least when a blank line precedes one that is little indented."""
    code = below.lstrip()
    return not code or code[0] in ")]}" or bool(above.strip()), len(below) - len(code), not code


def _unique(names: Iterable[str]) -> str:
    return " ".join(dict.fromkeys(names))
