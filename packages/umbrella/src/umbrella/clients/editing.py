"""Adding our entries to a client's settings file, or taking them out, with all else kept."""

import codecs
import copy
import json
import re
from collections.abc import MutableMapping
from typing import Any, NamedTuple

import tomlkit
from tomlkit.exceptions import TOMLKitError

from receipt_core import ReceiptError
from receipt_core.text import decode_settings
from umbrella.clients.base import SERVER_NAME, Settings

Table = MutableMapping[str, Any]

_STRING = r'("(?:[^"\\\n]|\\.)*+"?)'
_OUR_HOOK = re.compile(r"""\bumbrella(?:\.exe)?["']? hook (?:start|stop|read)\b""")
_BOMS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


class Edit(NamedTuple):
    content: bytes | None  # None when the file should not exist
    by_hand: bool = False  # it needs the change, but rewriting it would lose something


def edit(saved: bytes | None, settings: Settings, *, remove: bool) -> Edit:
    text = decode_settings(saved or b"", settings.file)
    is_toml = settings.file.endswith(".toml")
    document, lossy = (
        (_parse_toml(text, settings.file), False) if is_toml else _parse_json(text, settings.file)
    )
    before = copy.deepcopy(document)
    (_take_out if remove else _put_in)(document, settings)
    if document == before:
        return Edit(saved)
    if lossy:
        return Edit(saved, by_hand=True)
    if not is_toml:
        indent = re.search(r"^[ \t]+", text, re.M)
        edited = (
            json.dumps(document, indent=indent[0] if indent else 2, ensure_ascii=False)
            if document
            else ""
        )
    else:
        edited = tomlkit.dumps(document).rstrip("\n")
    if not edited:
        return Edit(None)
    return Edit(
        _encode_like(
            saved or b"", edited + (text[len(text.rstrip("\n")) :] if text.strip() else "\n")
        )
    )


def snippet(settings: Settings) -> str:
    """Our entries alone, for pasting."""
    return (edit(None, settings, remove=False).content or b"").decode()


def _put_in(document: Table, settings: Settings) -> None:
    if settings.version:
        document.setdefault("version", settings.version)
    if settings.server_table and settings.server:
        servers = _member(document, settings.server_table, dict, settings.file)
        server = _member(servers, SERVER_NAME, dict, settings.file)
        if "command" in server and "umbrella" not in f"{server['command']} {server.get('args')}":
            raise ReceiptError(
                f"{settings.file} has another server named {SERVER_NAME!r}. Rename that one first."
            )
        for key, value in settings.server.items():
            held = server.get(key)
            if key == "command" and "umbrella" in str(held):
                continue  # a full path that the user put in
            if key == "env" and isinstance(held, dict):
                value = value | held
            elif key == "env_vars" and isinstance(held, list):
                value = [*held, *(name for name in value if name not in held)]
            if held != value:
                server[key] = value
    for event, entry in (settings.hooks or {}).items():
        entries = _member(
            _member(document, "hooks", dict, settings.file), event, list, settings.file
        )
        if _without_ours(entries) == entries:
            entries.append(entry)


def _take_out(document: Table, settings: Settings) -> None:
    servers, hooks = document.get(settings.server_table or ""), document.get("hooks")
    if isinstance(servers, dict) and "umbrella" in str(servers.get(SERVER_NAME)):
        del servers[SERVER_NAME]
        if not servers:
            del document[settings.server_table or ""]
    if settings.hooks and isinstance(hooks, dict):
        for event, entries in list(hooks.items()):
            if isinstance(entries, list) and (others := _without_ours(entries)) != entries:
                hooks[event] = others
                if not others:
                    del hooks[event]
                if not hooks:
                    del document["hooks"]
                    if list(document) == ["version"]:
                        document.clear()


def _without_ours(entries: list[Any]) -> list[Any]:
    """A user may have put hooks of their own into the group that we added."""
    others = []
    for entry in entries:
        if isinstance(entry, dict) and isinstance(entry.get("hooks"), list) and entry["hooks"]:
            if inner := _without_ours(entry["hooks"]):
                others.append(entry | {"hooks": inner})
        elif not (isinstance(entry, dict) and _OUR_HOOK.search(str(entry.get("command")))):
            others.append(entry)
    return others


def _member(table: Table, key: str, kind: type, file: str) -> Any:
    if key not in table:
        table[key] = kind()
    if not isinstance(table[key], kind):
        raise ReceiptError(
            f"{file}: {key!r} should be {'a list' if kind is list else 'an object'}."
        )
    return table[key]


def _parse_toml(text: str, file: str) -> Table:
    try:
        return tomlkit.parse(text)
    except TOMLKitError as error:
        raise ReceiptError(f"{file} is not valid TOML: {error}.") from None


def _parse_json(text: str, file: str) -> tuple[Table, bool]:
    """The document, and whether it has comments or repeated keys. Editors allow those, and trailing commas."""
    comment = r"//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)"
    bare = re.sub(
        f"{_STRING}|{comment}", lambda found: found[1] or "\n" * found[0].count("\n"), text
    )
    lossy = bare != text

    def table(pairs: list[tuple[str, Any]]) -> Table:
        nonlocal lossy
        lossy |= len(dict(pairs)) < len(pairs)
        return dict(pairs)

    strict = re.sub(rf"{_STRING}|,(?=\s*+[\]}}])", r"\1", bare)
    try:
        document = json.loads(strict if strict.strip() else "{}", object_pairs_hook=table)
    except (ValueError, RecursionError) as error:
        raise ReceiptError(f"{file} is not valid JSON: {error}.") from None
    if not isinstance(document, dict):
        raise ReceiptError(f"{file} should hold a JSON object.")
    return document, lossy


def _encode_like(saved: bytes, text: str) -> bytes:
    bom, encoding = next(
        ((bom, name) for bom, name in _BOMS.items() if saved.startswith(bom)), (b"", "utf-8")
    )
    if "\r\n".encode(encoding) in saved:
        text = text.replace("\n", "\r\n")
    return bom + text.encode(encoding, "backslashreplace")
