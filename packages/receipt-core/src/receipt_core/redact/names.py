"""Secrets that can be told only by their name: `DB_PASSWORD=…`, `"api_key": "…"`, `Authorization: …`.

The same names are all over ordinary code (`password: str`, `token = next(tokens)`), so a value must look like data.
"""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from receipt_core.redact.shapes import PLACEHOLDER, URL_PASSWORD, Span

# The ends of names, in snake case.
_SURE_NAME = (
    r"(?:passw(?:or)?d|pass_?phrase|secret|secret_key_base"
    r"|(?:^|_)(?:db|database|user|admin|root|smtp|mail|ftp|ssh|proxy|mysql|pg|redis|key|store)_?(?:pass|pwd)"
    r"|(?:api|access|secret|private|signing|encryption|master|account|auth|license|subscription)_?key"
    r"|(?:api|access|auth|refresh|bearer|session|secret|private|bot|github|gh|gitlab|npm|pypi|slack|hf)_?token"
    r")(?:_?\d+)?$"
)
_DOUBTFUL_NAME = r"(?:token|credentials?|authorization|(?:^|_)(?:auth|pwd|pass|cookie))(?:_?\d+)?$"
_HARMLESS_NAME = r"(?:next|page|pagination|continuation|cancel|public_?key)_?token$|(?:cache|public|primary|sort)_key$"

# The end of a name and what parts it from its value, in lower case.
_ASSIGNMENT = (
    rb"(?:pass(?:word|wd|phrase|)|pwd|secret|token|key(?:_base)?|credentials?|auth(?:orization)?|cookie)(?:_?\d\d?)?"
    rb"""(?P<close>\\?["']\]?|)(?P<sign>"""
    rb""":[ ][\w.\[\]| ]{1,40}?[ ]=[ ](?=b?["'])"""  # a type
    rb"|[ \t]{0,40}(?::=|=>|=(?![=~])|:(?!:))[ \t]{0,40}"
    rb"""|(?<=["']),[ ](?=b?["'])"""  # a pair
    rb"""|[ ](?=[\w"']))"""  # an option
)
_QUOTED = r"""[bru]?(?:\\(["'])((?:(?!\\\1).)*+)\\\1|(["'`])((?:\\.|(?!\3).)*+)\3)"""
_BARE = r"""(?:(?![&;,][\w.-]{1,40}=|</)[^\s"'`\\])"""  # up to the next parameter of a query or connection string
_PUNCTUATION = ",;:.)]}>"
_SCHEME = (
    r"""(?i)(?:b?\\?["'])?(?:basic|bearer|token|bot|negotiate|ntlm|api-?key) +([\w.~+/=:-]++)"""
)
_NO_VALUE = (
    r"(?i:none|null|nil|undefined|true|false|yes|no|on|off|empty|unset|required|optional|missing|invalid|expired"
    r"|str|string|bytes\d{0,2}|bool|boolean|u?int\d{0,3}|[uif]\d{1,3}|float|number|any|unknown|object|text|write|read)"
)
_SECRET_WORD = r"(?i:password|passwd|secret|token|key)"
_LOOK = 200  # how much of a value is examined


class _Assignment(NamedTuple):
    lead: str  # what comes before the name on its line
    name: str
    is_quoted: bool
    sign: str

    @property
    def is_variable(self) -> bool:
        """Whether it is written as a variable of the environment, and not as a constant in code."""
        return self.name.isupper() and " =" not in self.sign

    @property
    def is_sure(self) -> bool:
        """Whether the name alone says "secret". Lexers have tokens too, and tables have keys."""
        is_credential = self.is_variable and re.search(r"(?:TOKEN|_PASS|_PWD)$", self.name)
        return self.sign not in (" ", ", ") and bool(
            is_credential or re.search(_SURE_NAME, _snake(self.name))
        )

    @property
    def is_suspect(self) -> bool:
        snake = _snake(self.name)
        if (
            re.search(_HARMLESS_NAME, snake)
            or self.name == "PASS"
            or re.search(r"""\? ["']$|[\w:]:$""", self.lead)
        ):
            return False  # also a test's result, a conditional expression, or a part of a longer id
        if self.sign == " " and not self.name.startswith("--"):
            return False
        return bool(
            re.search(f"{_SURE_NAME}|{_DOUBTFUL_NAME}", snake)
            or re.fullmatch(r"[A-Z_\d]+_KEY", self.name)
        )

    def is_setting(self, after: str) -> bool:
        """Whether it reads as a line of settings, where even a plain word is a value and no variable."""
        if self.sign == "=":
            return self.is_variable or not self.lead.endswith(("(", ", ", "."))
        is_alone = re.fullmatch(r"(?:E\s)?[\s>+-]*", self.lead) and re.match(
            r"\r?(?:\n|$)| #", after
        )
        return self.sign.rstrip() == ":" and bool(is_alone)


def named_values(text: str) -> Iterator[Span]:
    done = 0
    # One byte for each character, so that offsets carry over. A search that ignores case is several times slower.
    for match in re.finditer(_ASSIGNMENT, text.encode("ascii", "replace").lower()):
        if match.start() < done:
            continue
        before = text[max(0, match.start() - 80) : match.start("close")].rpartition("\n")[2]
        name = re.split(r"\\[nrt]|[^\w-]", before)[-1]
        lead = before.removesuffix(name)
        assignment = _Assignment(lead, name, bool(match["close"]), match["sign"].decode())
        if assignment.is_suspect and (span := _value(assignment, text, match.end())):
            done = span[1]
            yield span


def _value(assignment: _Assignment, text: str, start: int) -> Span | None:
    if assignment.name.lower().endswith("authorization") and (
        scheme := re.compile(_SCHEME).match(text, start)
    ):
        is_prose = re.fullmatch(
            rf"(?i)(?:{_NO_VALUE}|\w?\w?|tokens?|header|auth[a-z]*|credentials|scheme)\W*",
            scheme[1],
        )
        return None if is_prose else scheme.span(1)
    if quoted := re.compile(_QUOTED).match(text, start):
        group = 2 if quoted[1] else 4
        # In `input("Password: ") + "x"`, the quote after the name ends a string.
        ends_string = not assignment.is_quoted and re.match(r"[\s,;.)\]}]|[+%]\W", quoted[group])
        return (
            quoted.span(group)
            if not ends_string and _is_literal(assignment, quoted[group][:_LOOK])
            else None
        )
    bare = re.compile(f"{_BARE}{{1,{_LOOK}}}").match(text, start)
    if not bare or not _is_data(assignment, bare[0], text[bare.end() : bare.end() + 3]):
        return None
    whole = re.compile(f"{_BARE}++").match(text, start) or bare
    return start, start + len(whole[0].rstrip(_PUNCTUATION))


def _snake(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", name).lower()


def _is_literal(assignment: _Assignment, value: str) -> bool:
    """Whether a quoted value is a secret, rather than a template, a message or the name of a field."""
    if (
        len(value) < 3
        or not re.search(r"\w", value)
        or re.match(f"{PLACEHOLDER}|{_NO_VALUE}$|arn:", value)
    ):
        return False
    is_label = re.fullmatch(rf"[A-Z]+(?:_[A-Z]+)+|{_SECRET_WORD}", value) or _snake(
        value
    ) == _snake(assignment.name)
    is_message = re.fullmatch(r"[A-Z][a-z]+ .*|[^ ]* .*[.:] ?", value)
    return not (is_label or is_message) and (assignment.is_sure or _is_random(value))


def _is_data(assignment: _Assignment, bare: str, after: str) -> bool:
    """Whether an unquoted value is a secret, rather than an expression, a type or a word of a message."""
    value = bare.rstrip(_PUNCTUATION)
    if len(value) < 4 or re.match(PLACEHOLDER, bare) or re.fullmatch(_NO_VALUE, value):
        return False
    if re.match(
        r"[(\[{]|[~.]*/[a-z]+/|\w+://|arn:|\d+:\d*(?::|$)|(?:-\d+|0x[\dA-Fa-f]{1,8}|\d+(?:\.|<<)\d+)$",
        value,
    ):
        return False  # a collection, a path, a line number or a constant
    is_exported = assignment.is_variable and assignment.sign == "=" and bare[-1] not in ",([)]"
    if not is_exported and _is_code(value):
        return False
    if _is_random(value):
        return not (value.isdigit() and " =" in assignment.sign)
    is_setting = assignment.is_setting(after)
    if re.fullmatch(rf"(?:\w*_)?{_SECRET_WORD}|{re.escape(assignment.name)}", value):
        return assignment.is_sure and assignment.is_variable and value.islower() and value == bare
    if re.fullmatch(rf"[A-Za-z_]+|{_SECRET_WORD}\d", value):
        return assignment.is_sure and is_setting and value == bare
    return assignment.is_sure and (
        is_setting or bool(re.search(r"\d", value) and re.search("[A-Za-z]", value))
    )


def _is_code(value: str) -> bool:
    call = r"[&*!@:-]*[A-Za-z_](?:[\w.:?!]|->)*[(\[<].*"
    attribute = r"[&*!@]*[A-Za-z_]\w*(?:(?:\??\.|::|->)[A-Za-z_]\w*)+[!?]?"
    reference = r"[&*][a-z_]+|!\d,.*"
    type_name = r"[A-Z]\w*(?:Str|String|Bytes|Types?|Field|Hash|Mgr|Manager|Provider|(?:Private|Secret|Signing|Api)Key)"
    if re.fullmatch(attribute, value):
        return not _is_random(value) or bool(
            re.search(r"[._][a-z]{3,}\d?$|[A-Z][a-z]{2,}$|_[A-Z]{3,}$", value)
        )
    if re.fullmatch(call, value):
        return not _is_random(re.split(r"[(\[<]", value)[0].rpartition(".")[2]) or value.islower()
    return bool(
        re.fullmatch(f"{reference}|{type_name}|(?:[A-Z][a-z]+)?(?:Password|Secret|Token)", value)
    )


def _is_random(value: str) -> bool:
    """Whether some part of it is no word: it mixes letters with digits or the two cases, or is too long for one."""
    if len(value) < 8 or " " in value or re.match(r"\w+://|[a-z]+(?:\.[a-z\d]+)+[./]", value):
        return False
    if re.search(
        r"[A-Za-z]\d+[A-Za-z]+\d|\d[A-Za-z]+\d+[A-Za-z]|[A-Za-z]\d{3}|\d{8}|[a-z]{20}|[A-Z]{20}",
        value,
    ):
        return True
    is_words = re.fullmatch(r"[\W_]*+(?:[A-Z]*+[a-z]{2,}+[\W_\d]*+)++[A-Z]*", value)
    return len(re.findall("[a-z][A-Z]", value)) >= 3 and not is_words


def secret_values(environment: Mapping[str, str]) -> list[str]:
    """The values of secret-named variables, and the passwords in any variable's URLs."""
    from urllib.parse import quote, unquote

    found: set[str] = set()
    for name, value in environment.items():
        for url in re.finditer(URL_PASSWORD, value):
            found |= {url["secret"], unquote(url["secret"])}
        is_file = re.fullmatch(r"(?:[~.]*/|[A-Za-z]:\\)\S*\.\w{2,5}", value)
        if _holds_secret(_snake(name), value) and not is_file:
            # Also as a URL and as a string literal would spell it.
            found |= {value, quote(value, safe="", errors="replace"), ascii(value)[1:-1]}
    # Hiding every `true`, `test` or `8080` would wreck a log and protect nothing.
    return sorted(
        value
        for value in found
        if not re.fullmatch(rf"{_NO_VALUE}|.{{,3}}|[a-z]{{,5}}|\d{{,5}}", value)
    )


def _holds_secret(name: str, value: str) -> bool:
    if re.search(
        rf"_(?:file|path|dir|name|id|user|username|type|ttl|length|sock|enabled)$|{_HARMLESS_NAME}",
        name,
    ):
        return False
    if re.search(
        rf"{_SURE_NAME}|passw(?:or)?d|secret|(?:token|api_?key|credentials?)(?:_|$)|(?:^|_)pass$|_pwd$",
        name,
    ):
        return True
    return bool(re.search(r"(?:^|_)(?:key|pat|auth|authorization|cookie)s?(?:_|$)", name)) and (
        len(value) >= 16 or _is_random(value)
    )
