"""Adding our entries to a client's settings file, or taking them out, with all else kept."""

import codecs
import copy
import json
import re
from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from receipt_core.errors import ReceiptError
from receipt_core.nested import list_at, text_at, value_at
from receipt_core.text import decode_settings
from umbrella.clients.installed import JSON_STRING, OUR_HOOK
from umbrella.clients.registration import SERVER_NAME, Client, Entry, Settings

Table = MutableMapping[str, Any]

_COMMENT = r"//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)"
_TRAILING_COMMA = r",(?=\s*+[\]}])"
_ENCODINGS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


class SettingsFile:
    """A JSON or TOML file, which is written back in the form in which the user saved it."""

    def __init__(self, name: str, saved: bytes | None) -> None:
        self.name = name
        self.is_lossy = False  # it has comments or repeated keys, which writing it would lose
        self._saved = saved or b""
        self._text = decode_settings(self._saved, name)
        self._is_toml = name.endswith(".toml")
        self.document = self._parse_toml() if self._is_toml else self._parse_json()
        self._as_saved = copy.deepcopy(self.document)

    @property
    def is_changed(self) -> bool:
        return self.document != self._as_saved

    def add(self, settings: Settings, *, grant: bool) -> None:
        """Add our entries, or bring them up to date. With `grant`, our tools run unasked."""
        for key, value in settings.defaults.items():
            self.document.setdefault(key, value)
        if settings.server_table:
            self._put_server(settings, grant)
        if settings.allow_rule and grant:
            allowed = self._member(self._member(self.document, "permissions", dict), "allow", list)
            if settings.allow_rule not in allowed:
                allowed.append(settings.allow_rule)
        elif settings.allow_rule:
            self._remove_rule(settings.allow_rule)
        if settings.hooks:
            self.set_hooks(settings.hooks)

    def remove(self, settings: Settings) -> None:
        """Take our entries out, with the tables and keys that only they needed."""
        document = self.document
        table = settings.server_table
        if table and "umbrella" in str(value_at(document, table, SERVER_NAME)):
            del document[table][SERVER_NAME]
            _remove_if_empty(document, table)
        if settings.allow_rule:
            self._remove_rule(settings.allow_rule)
        if settings.hooks and isinstance(document.get("hooks"), dict) and document["hooks"]:
            self.set_hooks({})
            _remove_if_empty(document, "hooks")
        if self.is_changed and "hooks" not in document:
            for key, value in settings.defaults.items():
                if document.get(key) == value:
                    del document[key]

    def set_hooks(self, wanted: Mapping[str, list[Entry]]) -> None:
        """Make our hooks exactly these, and keep all others."""
        hooks = self._member(self.document, "hooks", dict)
        for event in wanted:
            self._member(hooks, event, list)
        for event, entries in list(hooks.items()):
            if not isinstance(entries, list):
                continue
            ours = wanted.get(event, [])
            others = _without_ours(entries)
            if [entry for entry in entries if entry not in others] != ours:
                hooks[event] = [*others, *ours]
                _remove_if_empty(hooks, event)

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

    def _put_server(self, settings: Settings, grant: bool) -> None:
        servers = self._member(self.document, settings.server_table, dict)
        server = self._member(servers, SERVER_NAME, dict)
        command_line = f"{server.get('command')} {server.get('args')}"
        if "command" in server and "umbrella" not in command_line:
            raise ReceiptError(
                f"{self.name} has another server named {SERVER_NAME!r}. Rename that one first."
            )
        wanted = {key: _merged(key, server.get(key), ours) for key, ours in settings.server.items()}
        if grant:
            wanted.update(settings.server_grants)
        elif "--allow-execution" in command_line:
            for key in settings.server_grants:
                server.pop(key, None)
        for key, value in wanted.items():
            if server.get(key) != value:
                server[key] = value

    def _remove_rule(self, rule: str) -> None:
        allowed = list_at(self.document, "permissions", "allow")
        if rule in allowed:
            allowed.remove(rule)
            _remove_if_empty(self.document["permissions"], "allow")
            _remove_if_empty(self.document, "permissions")

    def _member(self, table: Table, key: str, kind: type) -> Any:
        """Return a list or an object in a table, adding an empty one if the key is missing."""
        if key not in table:
            table[key] = kind()
        if not isinstance(table[key], kind):
            expected = "a list" if kind is list else "an object"
            raise ReceiptError(f"{self.name}: {key!r} should be {expected}.")
        return table[key]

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
        self.is_lossy |= len(table) < len(pairs)
        return table


def snippet(settings: Settings, *, grant: bool) -> str:
    """Return our entries alone, for pasting."""
    file = SettingsFile(settings.file, None)
    file.add(settings, grant=grant)
    return (file.content() or b"").decode()


def working_hooks(client: Client, file: str, saved: bytes) -> frozenset[str]:
    """Name those of our hooks that the client would call, going by this version of its file."""
    try:
        document = SettingsFile(file, saved).document
    except ReceiptError:
        return frozenset()
    if document.get("disableAllHooks") or value_at(document, "hooksConfig", "enabled") is False:
        return frozenset()
    disabled = list_at(document, "hooksConfig", "disabled")
    working = set()
    for hook, events in client.hooks.items():
        entries = [entry for event in events for entry in list_at(document, "hooks", event)]
        for command in _commands(entries):
            ours = re.search(OUR_HOOK, command)
            if ours and ours["hook"] == hook and command not in disabled:
                working.add(hook)
    return frozenset(working)


def _commands(entries: list[Any]) -> Iterator[str]:
    for entry in entries:
        yield text_at(entry, "command") or text_at(entry, "bash")
        yield from _commands(list_at(entry, "hooks"))


def _without_ours(entries: list[Any]) -> list[Any]:
    """Leave out our hooks. A user may have put hooks of their own into a group that we added."""
    others = []
    for entry in entries:
        if grouped := list_at(entry, "hooks"):
            if kept := _without_ours(grouped):
                others.append(entry | {"hooks": kept})
        elif not re.search(OUR_HOOK, next(_commands([entry]))):
            others.append(entry)
    return others


def _merged(key: str, held: Any, wanted: Any) -> Any:
    """Return the value for a key of our server, keeping what the user has put in."""
    if key == "command" and isinstance(held, str) and "umbrella" in held:
        return held  # a full path
    if key == "command" and isinstance(held, list) and "serve" in held:
        return [*held[: held.index("serve")], *wanted[1:]]
    if key == "env" and isinstance(held, dict):
        return wanted | held
    if key == "env_vars" and isinstance(held, list):
        return [*held, *(name for name in wanted if name not in held)]
    return wanted


def _remove_if_empty(table: Table, key: str) -> None:
    if not table[key]:
        del table[key]


def _string_or_line_ends(match: re.Match[str]) -> str:
    """Keep a string. Of a comment keep the line ends, so that an error names the right line."""
    return match[1] or "\n" * match[0].count("\n")
