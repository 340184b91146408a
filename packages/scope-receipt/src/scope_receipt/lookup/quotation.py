"""Matching one quotation against a document.

It allows for line breaks, case, typographic marks, Markdown's emphasis and an ellipsis. It allows
for nothing that changes a word or a number.
"""

import re
from itertools import pairwise

from scope_receipt.lookup.corpus import Folded, Stretch
from scope_receipt.lookup.drafts import UNSPACED
from scope_receipt.lookup.typography import fold
from scope_receipt.models import Quote

MAX_OMITTED_CHARACTERS = 10_000  # that one ellipsis may stand for
_SHOWN_OMITTED_CHARACTERS = 200

_ELLIPSIS = re.compile(r"\[ ?\.\.\. ?\]|\(\.\.\.\)|\.(?: ?\.){2,}")
_CHANGED_CASE = re.compile(r"\[([^\W\d])\](?=\w)")  # as in "[T]he"
_EMPHASIS = re.compile(r"`|(?<![\w*])[*_]++(?=\S)|(?<=[^\s*_])[*_]++(?![\w*])")
_PATCH_COLUMN = re.compile(r"^[-+]", re.MULTILINE)
_END_MARKS = " .,;:!?。，"

_DASH = r"(?:--?|[–—])"
# A wrapped line may start with the mark of a comment, a list or a block quotation. Before
# a number, `>` may mean more.
_SPACE = r"(?:\s*\n[ \t]*(?:(?:>+(?!\s+\d)|#+|//+|\*|•)\s+)+|\s+)"
_LINE_BREAK = r"(?:[ \t]*\n\s*)?"
_HYPHENATION = r"(?:-[ \t]*\n\s*)?"

_IS_UNSPACED = re.compile(f"[{UNSPACED}]")
_LETTER_OR_DIGIT = rf"[^\W_{UNSPACED}]"
_NUMBER_JOINER = "[.,:/'–\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}]"
# What would make the first or last word of a match part of another: "non-", "-5", "1,", "'t".
_BEFORE_WORD = re.compile(rf"{_LETTER_OR_DIGIT}(?:-\n?)?\Z")
_BEFORE_NUMBER = re.compile(rf"(?:\d{_NUMBER_JOINER}|(?<![\w.])\.|[-^])\Z")
_AFTER_WORD = re.compile(rf"(?:-\n?)?{_LETTER_OR_DIGIT}|'t\b")
_AFTER_NUMBER = re.compile(rf"(?:{_NUMBER_JOINER}|\^-?)\d|[%‰]")


def fold_stretch(stretch: Stretch) -> Folded:
    """Return a stretch in the form in which quotations are looked for."""
    text = "\n".join(stretch.lines)
    if stretch.is_patch:
        text = _PATCH_COLUMN.sub(" ", text)
    return Folded(stretch, _EMPHASIS.sub("", fold(text)))


class Quotation:
    """A quotation, as the pieces between its ellipses."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.folded = _EMPHASIS.sub("", fold(_CHANGED_CASE.sub(r"\1", text)))
        self._pieces = []
        for piece in _ELLIPSIS.split(" ".join(self.folded.split())):
            words = piece.rstrip(_END_MARKS).lstrip(" ,;:")  # the draft's sentence sets these
            if words:
                self._pieces.append(re.compile(_pattern(words)))

    def find_in(self, folded: Folded) -> Quote | None:
        """Return where a stretch has the quotation, if it does."""
        places = self._places(folded.text)
        if not places:
            return None
        whole = folded.match(places[0].start(), places[-1].end())
        omitted = []
        for before, after in pairwise(places):
            omitted.append(_shortened(folded.text[before.end() : after.start()]))
        return Quote(self.text, True, whole.path, whole.start, whole.end, tuple(omitted))

    def _places(self, text: str) -> list[re.Match[str]]:
        """Return a match for each piece, in order and close enough together, or else nothing."""
        # For each piece, every match that the pieces before it lead up to, with that chain.
        chains: list[list[re.Match[str]]] = []
        for number, piece in enumerate(self._pieces):
            matches = _whole_word_matches(piece, text)
            chains = _extended(chains, matches) if number else [[match] for match in matches]
            if not chains:
                return []
        return min(chains, key=lambda chain: chain[-1].end() - chain[0].start(), default=[])


def _extended(
    chains: list[list[re.Match[str]]], matches: list[re.Match[str]]
) -> list[list[re.Match[str]]]:
    """Join each match to the chain that ends last before it, if that is near enough."""
    extended = []
    ended = 0
    for match in matches:
        while ended < len(chains) and chains[ended][-1].end() <= match.start():
            ended += 1
        if ended and match.start() - chains[ended - 1][-1].end() <= MAX_OMITTED_CHARACTERS:
            extended.append([*chains[ended - 1], match])
    return extended


def _whole_word_matches(piece: re.Pattern[str], text: str) -> list[re.Match[str]]:
    matches = []
    match = piece.search(text)
    while match:
        if _is_whole(match):
            matches.append(match)
            match = piece.search(text, match.end())
        else:
            match = piece.search(text, match.start() + 1)
    return matches


def _is_whole(match: re.Match[str]) -> bool:
    """Tell whether a match neither starts nor ends inside a word or a number."""
    before = match.string[max(match.start() - 3, 0) : match.start()]
    after = match.string[match.end() : match.end() + 3]
    first = match[0][0]
    last = match[0][-1]
    if _is_spaced_word(first) and _BEFORE_WORD.search(before):
        return False
    if _is_spaced_word(last) and _AFTER_WORD.match(after):
        return False
    if first.isdigit() and _BEFORE_NUMBER.search(before):
        return False
    return not (last.isdigit() and _AFTER_NUMBER.match(after))


def _is_spaced_word(character: str) -> bool:
    return character.isalnum() and not _IS_UNSPACED.match(character)


def _pattern(piece: str) -> str:
    """Return a regular expression for a piece, which allows for line breaks within it."""
    pattern = ""
    for token, following in pairwise([*re.findall("--|.", piece), ""]):
        if token == " ":
            pattern += _SPACE
        elif token in ("-", "--", "–", "—"):
            pattern += _DASH
        else:
            pattern += re.escape(token)
        if token == " " or following in (" ", ""):
            continue
        if token in ("-", "--", "–", "—", "/") or _IS_UNSPACED.search(token + following):
            pattern += _LINE_BREAK
        elif token.isalpha() and following.isalpha():
            pattern += _HYPHENATION
    return pattern


def _shortened(omitted: str) -> str:
    words = " ".join(omitted.split())
    if len(words) <= _SHOWN_OMITTED_CHARACTERS:
        return words
    half = _SHOWN_OMITTED_CHARACTERS // 2
    return f"{words[:half]} … {words[-half:]}"
