"""Hiding secrets in logs, code and notes, in linear time. It is best effort: docs/trust.md has the limits."""

import re
from collections.abc import Iterable

from receipt_core.redact.keys import KeyBlocks
from receipt_core.redact.names import named_values, secret_values
from receipt_core.redact.shapes import MARK, Span, shaped_values

__all__ = ["MARK", "Redactor", "redact", "secret_values", "strip_escapes"]

_SHORTEST_SECRET = 4  # anything shorter is found all over ordinary text
_MAX_LOOKS = 4  # at one line; a limit keeps the time linear
_ESCAPE = (
    r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]"  # colour and cursor movement
    r"|[\]P^_][^\x07\x1b\n]*+(?:\x07|\x1b\\)"  # titles and links
    r"|[ -/]*+[0-~]|)"  # character sets and the like, or a stray escape
)


def redact(text: str, secrets: Iterable[str] = ()) -> str:
    """Write `[REDACTED]` over what looks like a secret, and over the given values. Every line keeps its number."""
    redactor = Redactor(secrets)
    return redactor.feed(text) + redactor.finish()


def strip_escapes(text: str) -> str:
    """Remove the codes that colour or steer a terminal."""
    return re.sub(_ESCAPE, "", text) if "\x1b" in text else text


class Redactor:
    """`redact` for text that comes in pieces. A line is held until it ends, so the caller bounds its length."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        lines = {line.strip() for secret in secrets for line in secret.splitlines()}
        self._known = [line for line in lines if len(line) >= _SHORTEST_SECRET and line not in MARK]
        self._keys = KeyBlocks()
        self._held: list[str] = []

    def feed(self, piece: str) -> str:
        """The lines that this piece completes."""
        ended, newline, rest = piece.rpartition("\n")
        if not newline:
            self._held.append(rest)
            return ""
        held, self._held = self._held, [rest]
        return self._redact("".join([*held, ended])) + "\n"

    def skip(self) -> None:
        """Note that whole lines are left out here, so the next may be from the middle of a private key."""
        self._keys.skip()

    def finish(self) -> str:
        """The last line, if it had no end."""
        held, self._held = "".join(self._held), []
        return held and self._redact(held)

    def _redact(self, text: str) -> str:
        plain = strip_escapes(text)
        hidden = _cover(plain, [*self._keys.find(plain), *self._find(plain)])
        if hidden == plain:
            return text
        # Only a line that held a secret loses its colours.
        versions = zip(text.split("\n"), plain.split("\n"), hidden.split("\n"), strict=True)
        return "\n".join(
            original if before == after else self._settle(after)
            for original, before, after in versions
        )

    def _settle(self, line: str) -> str:
        """A mark can bring a second secret to light. Looking until none does is what makes redaction idempotent."""
        for _ in range(_MAX_LOOKS):
            line, before = _cover(line, self._find(line)), line
            if line == before:
                return line
        return MARK

    def _find(self, text: str) -> Iterable[Span]:
        yield from shaped_values(text)
        yield from named_values(text)
        for secret in self._known:
            yield from (match.span() for match in re.finditer(re.escape(secret), text))


def _cover(text: str, spans: Iterable[Span]) -> str:
    """Spans that touch or overlap share one mark."""
    pieces: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if start > done or not pieces:
            pieces += text[done:start], MARK
        done = max(done, end)
    return "".join([*pieces, text[done:]])
