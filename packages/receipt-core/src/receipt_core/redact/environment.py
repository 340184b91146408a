"""Picking the secrets out of the variables that a check is given."""

import re
from collections.abc import Mapping
from urllib.parse import quote, unquote

from receipt_core.redact import names, values
from receipt_core.redact.shapes import url_passwords

# These are searched for in a name in snake case.
_ABOUT_A_SECRET = r"_(?:file|path|dir|name|id|user|username|type|ttl|length|sock|enabled)$"
_HOLDS_A_SECRET = r"passw(?:or)?d|secret|(?:token|api_?key|credentials?)(?:_|$)|(?:^|_)pass$|_pwd$"
_MAY_HOLD_A_SECRET = r"(?:^|_)(?:key|pat|auth|authorization|cookie)s?(?:_|$)"

_FILE_PATH = r"(?:[~.]*+/|[A-Za-z]:\\)\S*\.\w{2,5}"
# Hiding every `test` or `8080` would wreck a log and protect nothing.
_TOO_COMMON = r".{,3}|[a-z]{,5}|\d{,5}"


def secret_values(environment: Mapping[str, str]) -> list[str]:
    """Return the values of secret-named variables, and the passwords in any variable's URLs."""
    found: set[str] = set()
    for name, value in environment.items():
        for start, end in url_passwords(value):
            found.add(value[start:end])
            found.add(unquote(value[start:end]))
        if _holds_secret(name, value) and not re.fullmatch(_FILE_PATH, value):
            found.add(value)
            found.add(quote(value, safe="", errors="replace"))  # as a URL spells it
            found.add(ascii(value)[1:-1])  # as a string literal does
    return sorted(value for value in found if not _is_too_common(value))


def _holds_secret(name: str, value: str) -> bool:
    snake_name = names.snake_case(name)
    if re.search(_ABOUT_A_SECRET, snake_name) or names.is_harmless(name):
        return False
    if names.says_secret(name) or re.search(_HOLDS_A_SECRET, snake_name):
        return True
    if re.search(_MAY_HOLD_A_SECRET, snake_name):
        return len(value) >= 16 or values.is_random(value)
    return False


def _is_too_common(value: str) -> bool:
    return values.is_keyword(value) or bool(re.fullmatch(_TOO_COMMON, value))
