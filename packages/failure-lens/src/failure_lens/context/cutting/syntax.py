"""Cutting JavaScript, TypeScript, Go, Rust and Java by their syntax, with tree-sitter."""

import re
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import NamedTuple

from tree_sitter import Language, Node, Parser, Query, QueryCursor

from failure_lens.context.cutting import outline, windows
from failure_lens.context.cutting.grammars import Grammar
from failure_lens.context.cutting.outline import Definition
from failure_lens.context.cutting.units import Import, ParsedFile
from receipt_core.redact import redact

# A longer function is cut at its inner functions, as it is likely to stand for a class or module.
_LONGEST_WHOLE_FUNCTION = 60
_DEEPEST_NESTING = 8
_LONGEST_TITLE = 120
_PREAMBLE_STARTS = ("//", "/*", "*", "#[", "@")  # comments, attributes and decorators

_Captures = dict[str, list[Node]]


class _Language(NamedTuple):
    grammar: Language
    query: Query


class _Found(NamedTuple):
    node: Node
    definition: Definition


def cut(source: str, lines: list[str], grammar: Grammar) -> ParsedFile:
    """Cut `lines`, the redacted lines of `source`. What does not parse is cut into windows."""
    language = _load(grammar)
    tree = Parser(language.grammar).parse(source.encode())
    found = []
    imports = []
    for _, captures in QueryCursor(language.query).matches(tree.root_node):
        if "module" in captures:
            imports.append(_import(captures))
        else:
            found.append(_definition(captures))

    definitions = _nest(found)
    _add_preambles(definitions, lines, 1)
    return ParsedFile(outline.cut(definitions, lines, windows.guess_definitions), imports)


@cache
def _load(grammar: Grammar) -> _Language:
    language = Language(getattr(import_module(grammar.module), grammar.function)())
    return _Language(language, Query(language, grammar.query))


def _text(captures: _Captures, name: str) -> str:
    if not captures.get(name):
        return ""
    return (captures[name][0].text or b"").decode()


def _import(captures: _Captures) -> Import:
    module = _text(captures, "module")
    if captures["module"][0].type != "string_fragment":
        module = re.sub(r"\.|::", "/", module)
    member = _text(captures, "member")
    return Import(_text(captures, "alias") or member, module, member)


def _definition(captures: _Captures) -> _Found:
    [node] = captures.get("function") or captures["container"]
    identifier = _text(captures, "name")
    name = identifier or _title(_text(captures, "title"))
    if "owner" in captures:
        name = f"{_type_name(_text(captures, 'owner'))}.{name}"
    definition = Definition(
        name=name,
        start=node.start_point.row + 1,
        end=node.end_point.row + 1,
        is_function="function" in captures,
        defines=identifier,
    )
    return _Found(node, definition)


def _title(text: str) -> str:
    """Return a test's title without its quotes, or the bare name of a type."""
    if text.startswith(("'", '"', "`")):
        return " ".join(redact(text)[1:-1].split())[:_LONGEST_TITLE]
    return _type_name(text)


def _type_name(text: str) -> str:
    """Return `Stack` for `*Stack[T]` or `&'a crate::Stack<T>`."""
    without_arguments = re.split(r"(?<=\w)[<\[]", text)[0]
    names = re.findall(r"\w+", without_arguments)
    return names[-1] if names else text


def _nest(found: Sequence[_Found]) -> list[Definition]:
    """Put each definition into the one around it, and return the outermost."""
    outermost = []
    enclosing: list[_Found] = []
    for item in sorted(found, key=lambda item: (item.node.start_byte, -item.node.end_byte)):
        while enclosing and enclosing[-1].node.end_byte <= item.node.start_byte:
            enclosing.pop()
        if not enclosing:
            outermost.append(item.definition)
        elif len(enclosing) < _DEEPEST_NESTING and _is_cut_at(enclosing[-1].definition, item):
            enclosing[-1].definition.members.append(item.definition)
        enclosing.append(item)
    return outermost


def _is_cut_at(outer: Definition, inner: _Found) -> bool:
    if inner.definition.start == outer.start:
        return False  # that line has to define the outer one
    return not outer.is_function or outer.end - outer.start >= _LONGEST_WHOLE_FUNCTION


def _add_preambles(definitions: Sequence[Definition], lines: list[str], first_free: int) -> None:
    """Move each start up over the comments and attributes that stand right above it."""
    for definition in definitions:
        _add_preambles(definition.members, lines, definition.start + 1)
        while definition.start > first_free:
            if not lines[definition.start - 2].lstrip().startswith(_PREAMBLE_STARTS):
                break
            definition.start -= 1
        first_free = definition.end + 1
