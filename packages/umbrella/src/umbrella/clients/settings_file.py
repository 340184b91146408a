"""A client's settings file, which is written back in the form in which the user saved it."""

import codecs
import json
import re
from collections.abc import MutableMapping
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from receipt_core.errors import ReceiptError
from receipt_core.text import decode_settings
from umbrella.clients.installed import JSON_STRING

Table = MutableMapping[str, Any]

_COMMENT = r"//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)"
_TRAILING_COMMA = r",(?=\s*+[\]}])"
_ENCODINGS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


class SettingsFile:
    """A JSON or TOML file, parsed into a `document` that can be edited."""

    def __init__(self, name: str, saved: bytes) -> None:
        self.name = name
        self.is_lossy = False  # it has comments or repeated keys, which writing it would lose
        self._saved = saved
        self._text = decode_settings(saved, name)
        self._is_toml = name.endswith(".toml")
        self.document = self._parse_toml() if self._is_toml else self._parse_json()

    def content(self) -> bytes | None:
        """Return the bytes of the document as it is now, or None if nothing is left of it."""
        text = self._dump().rstrip("\n")
        if not text:
            return None
        if self._text.strip():
            text += self._text[len(self._text.rstrip("\n")) :]
        else:
            text += "\n"
        mark = next((mark for mark in _ENCODINGS if self._saved.startswith(mark)), b"")
        encoding = _ENCODINGS.get(mark, "utf-8")
        if "\r\n".encode(encoding) in self._saved:
            text = text.replace("\n", "\r\n")
        return mark + text.encode(encoding, "backslashreplace")

    def _dump(self) -> str:
        if self._is_toml:
            return tomlkit.dumps(self.document)
        if not self.document:
            return ""
        indent = re.search(r"^[ \t]+", self._text, re.MULTILINE)
        return json.dumps(self.document, indent=indent[0] if indent else 2, ensure_ascii=False)

    def _parse_toml(self) -> Table:
        try:
            return tomlkit.parse(self._text)
        except TOMLKitError as error:
            raise ReceiptError(f"{self.name} is not valid TOML: {error}.") from None

    def _parse_json(self) -> Table:
        """Parse JSON as editors allow it, with comments and trailing commas."""
        text = re.sub(f"({JSON_STRING})|{_COMMENT}", _string_or_line_ends, self._text)
        self.is_lossy = text != self._text
        text = re.sub(f"({JSON_STRING})|{_TRAILING_COMMA}", r"\1", text)
        try:
            document = json.loads(text if text.strip() else "{}", object_pairs_hook=self._table)
        except (ValueError, RecursionError) as error:
            raise ReceiptError(f"{self.name} is not valid JSON: {error}.") from None
        if not isinstance(document, dict):
            raise ReceiptError(f"{self.name} should hold a JSON object.")
        return document

    def _table(self, pairs: list[tuple[str, Any]]) -> Table:
        table = dict(pairs)
        if len(table) < len(pairs):
            self.is_lossy = True
        return table


def _string_or_line_ends(match: re.Match[str]) -> str:
    """Keep a string. Of a comment keep the line ends, so that an error names the right line."""
    return match[1] or "\n" * match[0].count("\n")
