"""Cutting Python by its syntax."""

import ast
import re
import threading
import warnings
from collections.abc import Iterator

from failure_lens.context.cutting import outline
from failure_lens.context.cutting.outline import Definition
from failure_lens.context.cutting.units import Import, ParsedFile

_DefinitionNode = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef

_FILENAME = "<failure-lens>"
_ASSIGNMENT = re.compile(r"^(\w+)(?::[^=\n]{1,80})?[ \t]*=(?!=)", re.MULTILINE)
_STATEMENT_LISTS = ("body", "handlers", "cases", "orelse", "finalbody")

# CPython 3.11 keeps one recursion counter for all threads that build a tree.
_parser_lock = threading.Lock()


def cut(source: str, lines: list[str]) -> ParsedFile | None:
    """Cut `lines`, the redacted lines of `source`. Return None if the source does not parse."""
    try:
        with _parser_lock:
            warnings.filterwarnings("ignore", module=_FILENAME)  # such as for an invalid escape
            tree = ast.parse(source, _FILENAME)
        units = outline.cut(list(_definitions(tree, lines)), lines, _assigned_names)
        return ParsedFile(units, list(_imports(tree)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _statements(parent: ast.AST) -> Iterator[ast.AST]:
    for field in _STATEMENT_LISTS:
        yield from getattr(parent, field, ())


def _definitions(parent: ast.AST, lines: list[str]) -> Iterator[Definition]:
    """Find functions and classes, under `if` and `try` too. Nested functions stay in place."""
    for node in _statements(parent):
        if not isinstance(node, _DefinitionNode):
            yield from _definitions(node, lines)
            continue
        definition = Definition(
            name=node.name,
            start=_first_line(node, lines),
            end=node.end_lineno or node.lineno,
            is_function=not isinstance(node, ast.ClassDef),
            defines=node.name,
        )
        if not definition.is_function:
            definition.members = list(_definitions(node, lines))
        yield definition


def _first_line(node: _DefinitionNode, lines: list[str]) -> int:
    if not node.decorator_list:
        return node.lineno
    # Brackets can put a decorator's expression on a line below its `@`.
    expression_line = node.decorator_list[0].lineno
    for number in range(expression_line, 0, -1):
        if lines[number - 1].lstrip().startswith("@"):
            return number
    return expression_line


def _assigned_names(code: str) -> list[str]:
    return list(dict.fromkeys(_ASSIGNMENT.findall(code)))


def _imports(parent: ast.AST) -> Iterator[Import]:
    for node in _statements(parent):
        if isinstance(node, ast.Import):
            for alias in node.names:
                module = alias.name if alias.asname else alias.name.partition(".")[0]
                yield Import(alias.asname or module, module.replace(".", "/"), "")
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                yield Import(alias.asname or alias.name, _module_path(node), alias.name)
        else:
            yield from _imports(node)


def _module_path(node: ast.ImportFrom) -> str:
    """Write `a.b` as `a/b`, `.a` as `./a`, and `..a` as `./../a`."""
    parts = []
    if node.level:
        parts = [".", *[".."] * (node.level - 1)]
    if node.module:
        parts += node.module.split(".")
    return "/".join(parts)
