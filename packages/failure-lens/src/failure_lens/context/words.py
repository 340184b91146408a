"""Turning code and prose into the same search words."""

import re
from functools import lru_cache

_NAME = re.compile(r"\w+")
_NAME_PART = re.compile(
    r"""
      [A-Z]{2,}s(?![a-z])   # URLs
    | [A-Z]+(?![a-z])       # HTTP
    | [A-Z]?[^\W\dA-Z_]+    # parse, Date
    | \d+
    """,
    re.VERBOSE,
)
# Thai, kana, Han and Hangul, in which spaces do not set words apart.
# It is left uncompiled until it is needed, as compiling it is slow.
_UNSPACED_SCRIPT = "([\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+)"
_LONGEST_NAME = 80  # anything longer is data


def words(text: str) -> str:
    """Spell out each name, whole and then in parts, with spaces between.

    `parseHTTPDate` gives `parsehttpdate parse http date`.
    """
    return " ".join(map(_spell_out, _NAME.findall(text)))


def tokens(text: str) -> list[str]:
    """List the names and words as they stand, in lower case."""
    return _NAME.findall(text.lower())


@lru_cache(maxsize=1 << 16)
def _spell_out(name: str) -> str:
    if not name.isascii():
        runs = re.split(_UNSPACED_SCRIPT, name)
        if len(runs) > 1:
            return _spell_out_mixed_scripts(spaced=runs[::2], unspaced=runs[1::2])
    if len(name) > _LONGEST_NAME:
        return ""
    parts = _NAME_PART.findall(name)
    if len(parts) > 1:
        parts = ["".join(parts), *(part for part in parts if len(part) > 1)]
    return " ".join(parts).lower()


def _spell_out_mixed_scripts(spaced: list[str], unspaced: list[str]) -> str:
    """Treat each pair of neighbouring characters as a word, where a script has no spaces."""
    found = [_spell_out(run) for run in spaced]
    for run in unspaced:
        for start in range(max(1, len(run) - 1)):
            found.append(run[start : start + 2])
    return " ".join(found)
