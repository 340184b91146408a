"""Secrets that can be told by their shape: providers' tokens, and passwords in URLs."""

import re
from collections.abc import Iterator

Span = tuple[int, int]

MARK = "[REDACTED]"
# A stand-in for a secret: ${NAME}, $NAME, {name}, <name>, %s, %(name)s, %NAME%, a row of stars, or our own mark.
PLACEHOLDER = (
    r"[$#]?\{|\$\(|\$(?:[A-Z_][A-Z_0-9]*|[a-z_:]+|\d)(?![\w$])|<[A-Za-z]|%(?:[srvq]\b|\(|[A-Z_]+%)"
    r"|(?:[*•.…]+|[xX]{3,8})(?!\S)|\[(?i:redacted|filtered|masked|hidden)\]"
)


def _word(prefix: str) -> str:
    """A prefix at the start of a word, or after a spelt-out `\\n`. The test comes last, where it is cheapest."""
    return rf"{prefix}(?:(?<![A-Za-z0-9]{prefix})|(?<=\\[nrt]{prefix})|(?<=%[0-9A-F]{{2}}{prefix}))"


# Each starts with a literal, which lets the search skip most characters.
_TOKENS = (
    r"A(?:KIA|SIA|BIA|CCA)(?<![A-Z0-9]{8})[A-Z0-9]{16}(?![A-Z0-9])",  # AWS
    r"gh[pousr]_[A-Za-z0-9]{20,}",  # GitHub
    r"github_pat_\w{30,}",
    r"gl(?:pat|dt|rt|rtr|ptt|cbt|ft|imt|oas|soat|agent|ffct)-[\w-]{20,}(?:\.\w\w\.\w{9})?",  # GitLab
    r"x(?:ox[a-z]|app)-[A-Za-z0-9-]{10,}",  # Slack
    r"hooks\.slack\.com/(?:services|workflows|triggers)/[\w/]{20,}",
    _word("sk_") + r"(?:live|test)_[A-Za-z0-9]{16,}",  # Stripe
    _word("rk_") + r"(?:live|test)_[A-Za-z0-9]{16,}",
    r"whsec_[A-Za-z0-9+/=]{24,}",
    r"AIza[\w-]{30,}",  # Google
    r"ya29\.[\w.-]{20,}",
    r"GOCSPX-[\w-]{20,}",
    _word("sk-")
    + r"(?:(?:ant|proj|svcacct|admin)-|(?=[\w-]{0,40}?[A-Za-z0-9]{16}))[\w-]{16,}",  # OpenAI, Anthropic
    r"npm_[A-Za-z0-9]{30,}",
    r"pypi-(?:AgE[\w-]{20,}|(?=[\w-]{0,40}?[A-Za-z0-9]{20})[\w-]{40,})",
    _word("hf_") + r"[A-Za-z0-9]{30,}",  # Hugging Face
    r"SG\.[\w-]{22}\.[\w-]{43}",  # SendGrid
    r"do[opr]_v1_[0-9a-f]{64}",  # DigitalOcean
    r"dckr_pat_[\w-]{20,}",  # Docker Hub
    r"AGE-SECRET-KEY-1[A-Z0-9]{58}",
)
# The first part is matched even when the rest is missing, so that it is not searched again.
_JWT = _word("eyJ") + r"[\w-]{7,}+(?P<rest>(?:\.[\w-]*+){2,4}|)"
# These hide the group `secret` alone. A Telegram key follows its bot's number; a time and a hash are no such pair.
_TELEGRAM = r":(?<=\d{6}:)(?<!\d{12}:)(?=[a-z0-9_-]{0,34}+[A-Z])(?P<secret>AA[\w-]{28,}|[\w-]{34,36}(?![\w-]))"
_BEARER = r"Bearer (?=[\w.~+/-]{0,40}?\d|[A-Za-z]{24})(?P<secret>[\w.~+/-]{16,}=*)"
URL_PASSWORD = rf"""://[^\s/:'"<>\[]*+:(?!{PLACEHOLDER}|\*+@|\d+[?#,])(?P<secret>[^\s/'"]+)@"""


def shaped_values(text: str) -> Iterator[Span]:
    yield from (match.span() for match in re.finditer("|".join(_TOKENS), text, re.ASCII))
    yield from (
        match.span() for match in re.finditer(_JWT, text, re.ASCII) if len(match["rest"]) > 4
    )
    for pattern in (_TELEGRAM, _BEARER, URL_PASSWORD):
        yield from (match.span("secret") for match in re.finditer(pattern, text, re.ASCII))
