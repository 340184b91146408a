"""RTF. A group that is not known to be machinery is written out."""

import codecs
import re
from dataclasses import dataclass, field, replace
from typing import BinaryIO

from scope_receipt.formats.base import MB, OverLimit, whole
from scope_receipt.formats.draft import DocumentBuilder

MAX_BYTES = 60 * MB
MAX_CONTROLS = 4_000_000
MAX_DEPTH = 1000

_TOKEN = re.compile(
    rb"\\([a-zA-Z]{1,32})(-?\d{1,10})? ?|\\'([0-9a-fA-F]{2})|\\(.)|([{}])|([^\\{}]+)|\\", re.DOTALL
)
_MACHINERY = frozenset(
    [
        "fonttbl",
        "colortbl",
        "stylesheet",
        "listtable",
        "listoverridetable",
        "rsidtbl",
        "generator",
        "themedata",
        "colorschememapping",
        "datastore",
        "latentstyles",
        "xmlnstbl",
        "pgdsctbl",
        "defchp",
        "defpap",
        "mmathPr",
        "bkmkstart",
        "bkmkend",
        "pnseclvl",
        "pn",
        "nonshppict",
        "blipuid",
        "objclass",
        "datafield",
        "wgrffmtfilter",
        "fchars",
        "lchars",
        "atnid",
        "atnref",
        "atndate",
        "atrfstart",
        "atrfend",
        "sn",
        "panose",
        "password",
        "passwordhash",
        "nonesttables",
        "htmltag",
        "protusertbl",
    ]
)
_LABELS = {
    **dict.fromkeys(("header", "headerl", "headerr", "headerf"), "Header"),
    **dict.fromkeys(("footer", "footerl", "footerr", "footerf"), "Footer"),
    "footnote": "Note",
    "annotation": "Comment",
    "atnauthor": "Comment by",
    "shptxt": "Text box",
    "fldinst": "Field",
    "doccomm": "Description",
    "sv": "Shape",
    "revtbl": "Revised by",
    "propname": "Property",
    "staticval": "Value",
    **{
        name: name.title()
        for name in ("title", "subject", "author", "operator", "keywords", "company")
    },
}
_IN_A_LINE = ("footnote", "annotation", "atnauthor", "fldinst", "propname")
_CHARACTERS = {
    **dict.fromkeys(("par", "line", "sect", "page", "row", "nestrow", "\n", "\r"), "\n"),
    "cell": " | ",
    "nestcell": " | ",
    "tab": "\t",
    "emdash": "—",
    "endash": "–",
    "bullet": "•",
    "~": " ",
    "_": "-",
    "lquote": "‘",
    "rquote": "’",
    "ldblquote": "“",
    "rdblquote": "”",
    "emspace": " ",
    "enspace": " ",
}
_CHARSETS = {
    128: 932,
    129: 949,
    134: 936,
    136: 950,
    161: 1253,
    162: 1254,
    163: 1258,
    177: 1255,
    178: 1256,
}
_CHARSETS |= {186: 1257, 204: 1251, 222: 874, 238: 1250}


@dataclass
class _Group:
    kind: str = ""  # its destination, if it has one of its own
    font: int = 0
    fallback: int = 1  # characters that follow a Unicode one, for readers that lack it
    is_deleted: bool = False
    size: dict[str, int] = field(default_factory=dict)
    parts: list[str] = field(default_factory=list)  # shared with the parent, unless `kind` is set


def read(stream: BinaryIO, draft: DocumentBuilder) -> None:
    data = whole(stream, MAX_BYTES, "an RTF file")
    if sum(map(data.count, (b"\\", b"{", b"}"))) > MAX_CONTROLS:
        raise OverLimit.of(f"{MAX_CONTROLS:,} control words in an RTF file")
    draft.write(_Reader(draft).text(data))


class _Reader:
    def __init__(self, draft: DocumentBuilder) -> None:
        self._draft = draft
        self._groups = [_Group()]
        self._pages: dict[int | None, int] = {
            None: 1252
        }  # the code page of each font, and the default
        self._pending = bytearray()  # a character may take two bytes
        self._skip = 0

    def text(self, data: bytes) -> str:
        at = max(0, data.find(b"{"))
        while token := _TOKEN.match(data, at):
            at = token.end()
            word, number, code, symbol, brace, run = token.groups()
            if code or run or symbol in (b"\\", b"{", b"}"):
                self._bytes(
                    bytes.fromhex(code.decode()) if code else symbol or run.translate(None, b"\r\n")
                )
                continue
            self._flush()
            if brace:
                self._open() if brace == b"{" else self._close()
            elif word == b"bin":
                self._groups[-1].parts.append(
                    data[at : (at := at + max(0, int(number or 0)))].hex()
                )
            else:
                self._control(
                    (word or symbol or b"").decode("latin-1"), int(number) if number else None
                )
        self._flush()
        if len(self._groups) > 1:
            self._draft.gap("it is cut short; get a good copy, or waive it")
        while len(self._groups) > 1:
            self._close()
        return "".join(self._groups[0].parts)

    def _bytes(self, data: bytes) -> None:
        self._pending += data[self._skip :]
        self._skip = max(0, self._skip - len(data))

    def _flush(self) -> None:
        if self._pending:
            page = self._pages.get(self._groups[-1].font, self._pages[None])
            self._groups[-1].parts.append(
                self._pending.decode(_codec(page), "replace").replace("\0", "")
            )
            self._pending.clear()

    def _control(self, word: str, number: int | None) -> None:
        group = self._groups[-1]
        if word in _CHARACTERS:
            group.parts.append(_CHARACTERS[word])
        elif word == "u" and number:
            group.parts.append(chr(number % 65_536 or 32))
            self._skip = group.fallback
        elif word == "uc":
            group.fallback = max(0, number or 0)
        elif word == "f":
            group.font = number or 0
        elif word == "fcharset" and number in _CHARSETS:
            self._pages[group.font] = _CHARSETS[number]
        elif word == "ansicpg" and number:
            self._pages[None] = number
        elif word in ("picwgoal", "pichgoal", "wmetafile"):
            group.size[word] = number or 0
        elif word in ("deleted", "plain") and group.is_deleted != (
            is_deleted := word == "deleted" and number != 0
        ):
            group.is_deleted = is_deleted
            group.parts.append("[Deleted: " if is_deleted else "]")
        elif (
            not group.kind
            and len(self._groups) > 2
            and (word in _MACHINERY or word in (*_LABELS, "pict", "objdata"))
        ):
            group.kind, group.parts, group.size = word, [], {}

    def _open(self) -> None:
        if len(self._groups) > MAX_DEPTH:
            raise OverLimit.of(f"{MAX_DEPTH:,} groups within each other")
        self._groups.append(replace(self._groups[-1], kind=""))
        self._skip = 0

    def _close(self) -> None:
        if len(self._groups) > 1:
            group = self._groups.pop()
            parent, self._skip = self._groups[-1], 0
            group.parts.append("]" * (group.is_deleted and not parent.is_deleted))
            if (
                group.kind
                and group.kind not in _MACHINERY
                and all(g.kind != "nonshppict" for g in self._groups[-3:])
            ):
                # A picture's own text is its bytes, so what is said about it goes to the group around it.
                pictures = [
                    depth for depth, outer in enumerate(self._groups[-6:]) if outer.kind == "pict"
                ]
                owner = self._groups[-6:][max(0, pictures[0] - 1)] if pictures else parent
                owner.parts.append(self._written(group))

    def _written(self, group: _Group) -> str:
        text = "".join(group.parts)
        if group.kind in _LABELS:
            is_measure = group.kind == "sv" and re.fullmatch(r"[-\d\s;,()]*", text)
            ending = "" if group.kind in _IN_A_LINE else "\n"
            return (
                f"[{_LABELS[group.kind]}: {text.strip()}]{ending}"
                if text.strip() and not is_measure
                else ""
            )
        with self._draft.part("a picture or object"):
            data = bytes.fromhex("".join(text.split()))
            if group.kind == "objdata":
                return self._draft.attach(
                    "object.bin", data[max(0, data.find(b"\xd0\xcf\x11\xe0")) :]
                )
            shown = group.size.get("picwgoal", 0) / 20, group.size.get("pichgoal", 0) / 20
            return self._draft.picture(data, "picture", shown if all(shown) else None)
        return ""


def _codec(page: int) -> str:
    try:
        return codecs.lookup(f"cp{page}").name
    except LookupError:
        return "cp1252"
