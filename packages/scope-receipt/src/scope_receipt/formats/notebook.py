"""Jupyter notebooks: each cell with its stored outputs."""

import base64
import json
import re
from typing import Any, BinaryIO

from scope_receipt.formats import html, plain
from scope_receipt.formats.base import MB, PlainText, whole
from scope_receipt.formats.draft import DocumentBuilder
from scope_receipt.formats.layout import adds_to, labelled

MAX_BYTES = 60 * MB

_MACHINERY = (
    "kernelspec",
    "language_info",
    "collapsed",
    "scrolled",
    "execution",
    "ExecuteTime",
    "id",
    "jupyter",
)


def read(stream: BinaryIO, draft: DocumentBuilder) -> None:
    try:
        notebook = json.loads(plain.decode(whole(stream, MAX_BYTES, "a notebook")))
        cells = notebook["cells"]
    except (ValueError, LookupError, TypeError):
        raise PlainText from None  # such as one with a merge conflict, or of an old version
    for number, cell in enumerate(cells, 1):
        with draft.part(f"cell {number}"):
            draft.write(f"[Cell {number}, {_joined(cell['cell_type'])}] {_notes(cell)}")
            draft.write(html.inline_data(_joined(cell["source"]), draft), keep_blank=True)
            for bundle in cell.get("attachments", {}).values():
                draft.write(_bundle(bundle, draft))
            for output in cell.get("outputs", ()):
                error = [
                    ": ".join(filter(None, map(output.get, ("ename", "evalue")))),
                    *output.get("traceback", ()),
                ]
                texts = [
                    _joined(output.get("text", "")),
                    *map(_joined, error),
                    _bundle(output.get("data", {}), draft),
                ]
                draft.write(re.sub(r"\x1b\[[0-9;]*m", "", "\n".join(texts)), "Output")
    draft.write(_notes(notebook))


def _bundle(forms: dict[str, Any], draft: DocumentBuilder) -> str:
    """One result in several forms. Each that says more than those before it is written."""
    text = ""
    for kind, content in sorted(forms.items(), key=lambda form: form[0] != "text/plain"):
        said = _joined(content)
        if kind in ("text/html", "image/svg+xml"):
            said = html.to_text(said, draft)
        elif kind.startswith("image/"):
            said = draft.picture(base64.b64decode(said), "output")
        elif kind == "application/pdf":
            said = draft.attach("output.pdf", base64.b64decode(said))
        text += f"{said}\n" if not text or adds_to(text, said) else ""
    return text


def _notes(owner: dict[str, Any]) -> str:
    kept = {
        key: value
        for key, value in owner.get("metadata", {}).items()
        if value and key not in _MACHINERY
    }
    return labelled("Metadata", _joined(kept)) if kept else ""


def _joined(content: object) -> str:
    is_lines = isinstance(content, list | str) and all(isinstance(line, str) for line in content)
    text = (
        "".join(content)
        if is_lines and isinstance(content, list | str)
        else json.dumps(content, ensure_ascii=False)
    )
    return text.replace("\0", "")
