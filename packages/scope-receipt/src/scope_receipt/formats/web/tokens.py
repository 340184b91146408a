"""Cutting HTML into tokens. `html.parser` takes quadratic time on unclosed tags."""

import re
from collections.abc import Iterator
from html import unescape
from typing import NamedTuple

_TOKEN = re.compile(
    r"""
    <!--(?P<comment>.*?)(?:-->|\Z)
    | <!\[CDATA\[(?P<literal>.*?)(?:\]\]>|\Z)
    | <[!?][^<>]*+>
    | <(?P<end>/?)(?P<tag>[A-Za-z][^\s/<>]*+)
        (?P<attributes>(?:=\s*+"[^"]*+"|=\s*+'[^']*+'|[^>])*+)>?
    | (?P<text><?[^<]*+)
    """,
    re.DOTALL | re.VERBOSE,
)
_ATTRIBUTE = re.compile(r"""([^\s=/"']++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|(\S*+)))?""")
_END_OF_CODE = {tag: re.compile(f"</{tag}", re.IGNORECASE) for tag in ("script", "style")}


class Text(NamedTuple):
    """Text between tags, with its entities still to be resolved."""

    source: str


class Literal(NamedTuple):
    """Text to be taken as it is."""

    text: str


class Comment(NamedTuple):
    """The inside of a comment."""

    text: str


class Code(NamedTuple):
    """The inside of a `script` or `style` element."""

    tag: str
    text: str


class StartTag(NamedTuple):
    """An opening tag. Names are in lower case."""

    name: str
    attributes: dict[str, str]
    closes_itself: bool


class EndTag(NamedTuple):
    """A closing tag."""

    name: str


Token = Text | Literal | Comment | Code | StartTag | EndTag


def tokenize(source: str) -> Iterator[Token]:
    """Yield the tokens of a page, however malformed it is."""
    place = 0
    while place < len(source):
        match = _TOKEN.match(source, place)
        assert match  # its last branch takes anything
        place = match.end()
        token = _as_token(match)
        if isinstance(token, StartTag) and token.name in _END_OF_CODE and not token.closes_itself:
            end = _END_OF_CODE[token.name].search(source, place)
            if not end:
                yield Literal(source[place:])
                return
            yield Code(token.name, source[place : end.start()])
            place = end.start()
        elif token is not None:
            yield token


def _as_token(match: re.Match[str]) -> Token | None:
    if match["text"]:
        return Text(match["text"])
    if match["end"]:
        return EndTag(match["tag"].lower())
    if match["tag"]:
        written = match["attributes"]
        return StartTag(match["tag"].lower(), _attributes(written), written.endswith("/"))
    if match["literal"]:
        return Literal(match["literal"])
    if match["comment"]:
        return Comment(match["comment"])
    return None


def _attributes(written: str) -> dict[str, str]:
    attributes: dict[str, str] = {}
    for name, *quotings in _ATTRIBUTE.findall(written):
        attributes.setdefault(name.lower(), unescape("".join(quotings)))
    return attributes
