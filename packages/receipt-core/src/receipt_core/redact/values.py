"""What a value looks like: a secret, or one of the things that stand where secrets do.

The patterns of this package are strings, which `re` compiles on first use and then remembers.
"""

import re

Span = tuple[int, int]  # the start and end of a secret in a text

MARK = "[REDACTED]"
MAX_EXAMINED = 200  # characters of a value; a bound keeps the patterns below quick

PLACEHOLDER = (
    r"[$#]?\{|\$\("  # ${NAME}, {name}, $(command)
    r"|\$(?:[A-Z_][A-Z_0-9]*|[a-z_:]+|\d)(?![\w$])"  # $NAME
    r"|<[A-Za-z]"  # <name>
    r"|%(?:[srvq]\b|\(|[A-Z_]+%)"  # %s, %(name)s, %NAME%
    r"|(?:[*•.…]++|[xX]{3,8})(?!\S)"
    r"|\[(?i:redacted|filtered|masked|hidden)\]"
)
KEYWORD = (
    r"(?i:none|null|nil|undefined|true|false|yes|no|on|off"
    r"|empty|unset|required|optional|missing|invalid|expired|write|read"
    r"|str|string|bytes\d{0,2}|bool|boolean|u?int\d{0,3}|[uif]\d{1,3}|float|number"
    r"|any|unknown|object|text)"
)
SECRET_WORD = r"(?i:password|passwd|secret|token|key)"

_NOT_A_SCALAR = (
    r"[(\[{]"  # a collection
    r"|[~.]*/[a-z]+/|\w+://|arn:"  # a path or an address
    r"|\d+:\d*(?::|$)"  # a line and a column
    r"|(?:-\d+|0x[\dA-Fa-f]{1,8}|\d+(?:\.|<<)\d+)$"  # a constant
)

_CALL = r"[&*!@:-]*[A-Za-z_](?:[\w.:?!]|->)*[(\[<].*"
_ATTRIBUTE = r"[&*!@]*[A-Za-z_]\w*(?:(?:\??\.|::|->)[A-Za-z_]\w*)+[!?]?"
_ENDS_IN_WORD = r"[._][a-z]{3,}\d?$|[A-Z][a-z]{2,}$|_[A-Z]{3,}$"
_REFERENCE_OR_TYPE = (
    r"[&*][a-z_]+|!\d,.*"
    r"|[A-Z]\w*(?:Str|String|Bytes|Types?|Field|Hash|Mgr|Manager|Provider)"
    r"|[A-Z]\w*(?:Private|Secret|Signing|Api)Key"
    r"|(?:[A-Z][a-z]+)?(?:Password|Secret|Token)"
)

_ADDRESS = r"\w+://|[a-z]+(?:\.[a-z\d]+)+[./]"
_NO_WORD = (
    r"[A-Za-z]\d+[A-Za-z]+\d|\d[A-Za-z]+\d+[A-Za-z]"  # letters and digits take turns
    r"|[A-Za-z]\d{3}|\d{8}|[a-z]{20}|[A-Z]{20}"
)
_CAMEL_CASE_WORDS = r"[\W_]*+(?:[A-Z]*+[a-z]{2,}+[\W_\d]*+)++[A-Z]*"

# The words in which a validator says what is wrong with a password or a token.
_VERDICT_WORD = (
    r"too|not|no|is|be|must|needs?|cannot|at|least|most|ok|error|min|max|minimum|maximum"
    r"|short|long|few|weak|strong|common|simple|similar|small|big|blank|empty|length"
    r"|(?:in)?valid|incorrect|wrong|bad|malformed|required|missing|expired|revoked"
    r"|(?:mis)?match|reused|taken|breached|compromised|(?:un)?changed"
    r"|digits?|uppercase|lowercase|symbols?|characters?"
)


def is_placeholder(value: str) -> bool:
    """Tell whether a value starts as a stand-in for a secret does, or as our own mark."""
    return bool(re.match(PLACEHOLDER, value))


def is_keyword(value: str) -> bool:
    """Tell whether a value is a constant, a state or a type, such as `null`, `unset` or `str`."""
    return bool(re.fullmatch(KEYWORD, value))


def is_scalar(value: str) -> bool:
    """Tell whether an unquoted value is none of a collection, a path, a place and a constant."""
    return not re.match(_NOT_A_SCALAR, value)


def is_code(value: str) -> bool:
    """Tell whether an unquoted value is an expression or a type."""
    if re.fullmatch(_ATTRIBUTE, value):
        return not is_random(value) or bool(re.search(_ENDS_IN_WORD, value))
    if re.fullmatch(_CALL, value):
        callee = re.split(r"[(\[<]", value)[0]
        return not is_random(callee.rpartition(".")[2]) or value.islower()
    return bool(re.fullmatch(_REFERENCE_OR_TYPE, value))


def is_random(value: str) -> bool:
    """Tell whether a part of a value is no word: it mixes digits or cases in, or is too long."""
    value = value[:MAX_EXAMINED]
    if len(value) < 8 or " " in value or re.match(_ADDRESS, value):
        return False
    if re.search(_NO_WORD, value):
        return True
    changes_of_case = len(re.findall("[a-z][A-Z]", value))
    return changes_of_case >= 3 and not re.fullmatch(_CAMEL_CASE_WORDS, value)


def is_message(value: str) -> bool:
    """Tell whether a value is a sentence, or a prompt."""
    return bool(re.fullmatch(r"[A-Z][a-z]+ .*|[^ ]* .*[.:] ?", value))


def is_verdict(snake_case_value: str) -> bool:
    """Tell whether a value says what is wrong with a secret, as `too_short` does."""
    if not re.fullmatch(r"[a-z]+(?:[_ ](?:[a-z]+|\d\d?(?=[_ ])))*", snake_case_value):
        return False
    words = re.findall("[a-z]+", snake_case_value)
    if len(words) > 2:  # as in `password_too_short`
        words = [word for word in words if not re.fullmatch(SECRET_WORD, word)]
    telling = [word for word in words if re.fullmatch(_VERDICT_WORD, word)]
    return 2 * len(telling) > len(words)
