"""HTML: all its text, shown or not, with what its attributes, comments and scripts say.

`html.parser` takes quadratic time on unclosed tags, so the tokens are cut here.
"""

import base64
import re
from collections.abc import Callable
from html import unescape
from typing import BinaryIO

from scope_receipt.formats import markup, plain
from scope_receipt.formats.base import MB, whole
from scope_receipt.formats.draft import DocumentBuilder
from scope_receipt.formats.layout import labelled

MAX_BYTES = 50 * MB

_TOKEN = re.compile(
    r"<!--(?P<comment>.*?)(?:-->|\Z)|<!\[CDATA\[(?P<literal>.*?)(?:\]\]>|\Z)|<[!?][^<>]*+>"
    r"""|<(?P<end>/?)(?P<tag>[A-Za-z][^\s/<>]*+)(?P<attributes>(?:=\s*+"[^"]*+"|=\s*+'[^']*+'|[^>])*+)>?"""
    r"|(?P<text><?[^<]*+)",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""([^\s=/"']++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|(\S*+)))?""")
# The data may be wrapped only if a quote closes it. Otherwise the words after it would pass for more of it.
# A short one is an icon, or an example in a manual, and stays text.
_DATA = re.compile(
    r"data:([\w.+-]{1,30}/[\w.+-]{1,80})[^,\s]{0,80};base64,"
    r"""((?:[A-Za-z0-9+/]{60,}+(?:\s|&#1[03];)++)++[A-Za-z0-9+/=]*+\s*+(?=["']|\Z)|[A-Za-z0-9+/=]{400,}+)"""
)
_BLOCKS = frozenset(
    [
        "address",
        "article",
        "aside",
        "blockquote",
        "br",
        "caption",
        "dd",
        "details",
        "div",
        "dl",
        "dt",
        "fieldset",
        "figcaption",
        "figure",
        "footer",
        "form",
        "h1",
        "h2",
        "h3",
        "h4",
        "h5",
        "h6",
        "header",
        "hr",
        "legend",
        "li",
        "main",
        "meta",
        "nav",
        "ol",
        "option",
        "p",
        "pre",
        "section",
        "summary",
        "table",
        "text",
        "textarea",
        "title",
        "tr",
        "ul",
    ]
)
_OPENINGS = {"li": "- ", "td": " | ", "th": " | ", "del": "[Deleted: ", "ins": "[Inserted: "}
_OPENINGS |= {f"h{level}": "#" * level + " " for level in range(1, 7)}
_CLOSINGS = {"del": "]", "ins": "]", "button": " ", "label": " "}
_MACHINERY = re.compile(
    r"(?:class|id|style|width|height|type|rel|charset|(?:xml:)?lang|dir|(?:col|row)span|v?align|border|cell\w+|role|for"
    r"|(?:bg)?color|face|size|target|name|http-equiv|xmlns.*|srcset|sizes|loading|tabindex|integrity|crossorigin|media"
    r"|scope|aria-(?!label$|description).*|epub:.*|d|points|viewbox|transform|fill.*|stroke.*|[cr]?[xy]\d?|sd\w+)$"
)


def read(stream: BinaryIO, draft: DocumentBuilder) -> None:
    markup.check_size(data := whole(stream, MAX_BYTES, "an HTML file"))
    draft.write(to_text(decode(data), draft))


def decode(data: bytes) -> str:
    declared = re.search(
        rb"""(?:charset|encoding)\s*=\s*["']?(?!utf-16)([\w-]{1,30})""", data[:4096], re.IGNORECASE
    )
    return plain.decode(data, declared[1].decode() if declared else None)


def to_text(source: str, draft: DocumentBuilder, linked: Callable[[str], str] | None = None) -> str:
    """`linked` gives what stands for a picture that the page's own package holds."""
    source, parts, at = source.replace("\0", ""), [], 0
    preformatted = in_row = False
    links: list[str] = []  # what is said of each open link, which is written after its text
    while at < len(source) and (token := _TOKEN.match(source, at)):
        at, tag = token.end(), (token["tag"] or "").lower()
        if text := token["text"]:
            parts.append(unescape(text if preformatted else re.sub(r"[ \t\r\n]+", " ", text)))
        elif not tag:
            parts.append(
                token["literal"] or labelled("Comment", inline_data(token["comment"] or "", draft))
            )
        elif (
            tag in ("script", "style")
            and not token["end"]
            and not token["attributes"].endswith("/")
        ):
            closing = re.compile(f"</{tag}", re.IGNORECASE).search(source, at)
            start, at = at, closing.start() if closing else len(source)
            parts.append(
                _code(tag, inline_data(source[start:at], draft)) if closing else source[start:]
            )
        else:
            in_row = not token["end"] if tag == "tr" else in_row and tag != "table"
            preformatted = not token["end"] if tag in ("pre", "textarea") else preformatted
            if tag in _BLOCKS:
                parts.append(" " if in_row and tag != "tr" else "\n")
            if token["end"]:
                parts.append(links.pop() if tag == "a" and links else _CLOSINGS.get(tag, ""))
            else:
                parts.append(_OPENINGS.get(tag, ""))
                (links if tag == "a" else parts).append(
                    _attributes(tag, token["attributes"], draft, linked)
                )
    return "".join(parts + links)


def inline_data(text: str, draft: DocumentBuilder) -> str:
    """The text, with each `data:` address taken as the picture or file that it holds."""

    def take(found: re.Match[str]) -> str:
        with draft.part("embedded data"):
            data = base64.b64decode(re.sub("&#1[03];", "", found[2]) + "==")
            if found[1].startswith("image/"):
                return draft.picture(data, "embedded picture")
            return (
                ""
                if "font" in found[1]
                else draft.attach("embedded." + found[1].rpartition("/")[2], data)
            )
        return ""

    return _DATA.sub(take, text) if ";base64," in text else text


def _attributes(
    tag: str, written: str, draft: DocumentBuilder, linked: Callable[[str], str] | None
) -> str:
    said = []
    for name, *values in _ATTRIBUTE.findall(written):
        name, value = name.lower(), unescape("".join(values))
        if value.startswith("data:"):
            said.append(re.sub(r"^data:image/[\w+]+;base64,.*", "", inline_data(value, draft)))
        elif name == "style":
            said += re.findall("\0[0-9]+\0", inline_data(value, draft))
        elif name in ("src", "xlink:href") and linked:
            said.append(linked(value))
        elif name in ("href", "src"):
            said.append("" if tag == "link" or value.startswith("#") else f" <{value}>")
        elif not _MACHINERY.match(name):
            said.append(labelled(name, value))
    return "".join(said)


def _code(tag: str, code: str) -> str:
    """A script may hold any text. Of a style sheet, only its comments, pictures and `content` do."""
    if tag == "style":
        code = "\n".join(
            re.findall(
                r"""/\*.*?(?:\*/|\Z)|\0[0-9]+\0|(?<![\w-])content\s*+:[^;}]*+""", code, re.DOTALL
            )
        )
    return f"\n[{tag.title()}]\n{code}\n" if code.strip() else ""
