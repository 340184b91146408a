"""Where the value of `DB_PASSWORD=…` ends. `env` and .env files print it with no quoting at all."""

import re

from receipt_core.redact import values
from receipt_core.redact.values import MAX_EXAMINED, Span

# What may stand before a variable that has its line to itself: a log's or a diff's margin, a list's
# dash, a time, or a keyword.
_MARGIN = r"(?:E\s|[\s>|+-]|\d[\d:.TZ-]*+\s|\[[^\]]*+\]|[\w-]++ ++\|)*+(?:(?:export|set|ENV) )?"
# A variable may also be set for one command, or be followed by another variable or a comment.
_AFTER_VALUE = (
    r"\s(?:[#|&;<>\\]|[\w.]++=|\S*/\S|[\w.-]++ --?\w|--?[a-z]"
    r"|(?:psql|pg_\w++|mysql\w*+|mongo\w*+|redis-cli|docker\S*+|kubectl|make|sudo|env|exec|curl|git"
    r"|(?:ba|z)?sh|python[\d.]*+|pytest|tox|uv|poetry|node|np[mx]|yarn|pnpm|go|cargo|java|mvn"
    r"|gradle|bundle|rails|ruby|php|dotnet)(?!\S))"
    r"|[&;,][\w.-]{1,40}=|\\[nr]|</"
)
# A word goes on past a quote that has more of the word behind it.
_WORD = r"""["'`]?(?:(?![&;,][\w.-]{1,40}=|</|\\[nr"'])[^\s"'`]|["'`]++(?=[^\s,;:.)\]}>]))++"""
_CLOSED_QUOTES = r"""(["'])((?:\\.|(?!\1).)*+)\1(?![\w"'])"""
_ODD = r"""[\s"'`\\]|^[(\[{<)\]}>,;]"""
_IN_BRACKETS = r"\{\{|\{[\w.]*+[}\[(]|<[A-Za-z][\w -]*+>|\([a-z]++ [a-z ]++\)"
_EXPRESSION = r"""[\w.]++[(\[](?:["'\w.]*+[(\[,)\]]|$)|[(\[{]\s*+["']|.*[,(\[{]$"""


def variable_value(lead: str, text: str, start: int, first_word: Span | None) -> Span | None:
    """Return the span of the value of a variable whose name says that it is a secret.

    `lead` is what comes before the name on its line. `first_word` is what the rules for any name
    found: a secret up to the first space or quote, or nothing.
    """
    is_alone = bool(re.fullmatch(_MARGIN, lead))
    quoted = re.compile(_CLOSED_QUOTES).match(text, start, start + 10 * MAX_EXAMINED)
    if quoted:
        if is_alone and _is_odd_secret(quoted[2]) and not _is_stand_in(quoted[2]):
            return quoted.span(2)
        return first_word
    if first_word and first_word[0] != start:  # it is quoted within another string, or very long
        return first_word

    end = _value_end(lead, is_alone, text, start)
    if first_word:
        return start, max(end, first_word[1])
    ends_a_string = not is_alone and text.startswith(("'", '"', "`", "\\"), start)
    if ends_a_string or _is_stand_in(text[start : start + MAX_EXAMINED]):
        return None
    return (start, end) if _is_odd_secret(text[start:end]) else None


def _value_end(lead: str, is_alone: bool, text: str, start: int) -> int:
    """Find the end of an unquoted value: that of its line, of its string, or else of its word."""
    ahead = text[start : start + MAX_EXAMINED]
    if is_alone:
        value = re.split(r"[\r\n]", ahead)[0]
    elif lead.endswith(("'", '"')):
        value = re.split(rf"[\r\n]|\\*+{lead[-1]}", ahead)[0]
    else:
        word = re.match(_WORD, ahead)
        value = word[0].rstrip(",;:.)]}>") if word else ""
    return start + len(re.split(_AFTER_VALUE, value)[0].rstrip())


def _is_odd_secret(value: str) -> bool:
    """Tell whether a value is one that only its space, quote or bracket kept from the rules."""
    if len(value) < 4 or not re.search(r"\w", value) or not re.search(_ODD, value):
        return False
    first_word = value.split()[0].strip("()[]<>\"'")
    return not values.is_keyword(first_word) and not re.match(_EXPRESSION, value)


def _is_stand_in(text: str) -> bool:
    """Tell whether a text starts with a placeholder. A bracket that never closes starts none."""
    text = text.lstrip("\"'`\\")
    if text.startswith(("{", "<", "(")):
        return bool(re.match(_IN_BRACKETS, text))
    return values.is_placeholder(text)
