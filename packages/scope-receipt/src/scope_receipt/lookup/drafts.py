"""Finding the quotations in a draft, which may be Markdown."""

import re
from collections.abc import Iterator
from itertools import groupby

MIN_WORDS = 4

# Scripts that put no space between words.
UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{UNSPACED}]{{1,2}}|\w[^\s{UNSPACED}]*")

_FENCE = re.compile(r"\s*(`{3,}(?!.*`)|~{3,})")
_BLOCK_MARK = re.compile(r"\s*+(?:(?:[-*+]|\d+[.)])\s+)?(?:>\s?)+")
_ALERT = re.compile(r"\[![A-Z]+\]")
_ITEM = re.compile(r"\s*+(?:[-*+]|\d+[.)]|#+)\s")
_ATTRIBUTION = re.compile(r"\s*+(?:[—―–]|--)")
_ONLY_A_SOURCE = re.compile(r"[\s.,*_]*+(?:$|[-—―–(\[])")

# Not a mark that closes, as in `end." Then`, nor one for inches, as in `5" wide`.
_OPENING_STRAIGHT = rf'(?:(?<!\S)"|(?<![^\W_{UNSPACED}])"(?=\S))'
# Each kind stops at its own opening mark, so that marks which are never closed cost no time.
_QUOTATION = re.compile(
    rf"""
      (?<!`)(`++)[^`]++\1                            # code, in which marks mean something else
    | {_OPENING_STRAIGHT}(?P<straight>[^"]*+)"
    | {_OPENING_STRAIGHT}(?P<running_on>\w[^"]*+)\Z  # into the next paragraph
    | „(?P<low>[^„“”]*+)[“”]
    | “(?P<curly>[^“”]*+)”
    | “(?P<mismatched>[^“”"]*+)(?:"|\Z)
    | «(?P<guillemets>[^«»]*+)»
    | »(?P<inward>[^«»\s][^«»]*+)«
    | 「(?P<corner>[^「」]*+)」
    | ‘(?P<single>(?:[^‘’]|’(?=\w))*+)’              # an apostrophe is followed by a letter
    | (?<![^\s(\[*_])'(?=\w)(?P<plain>(?:[^']|(?<=\w)'(?=\w))*+)'(?!\w)
    """,
    re.VERBOSE,
)


def find_quotations(draft: str) -> list[str]:
    """Return each quotation of four words or more, in quotation marks or in a `>` block, once."""
    quotations: list[str] = []
    for is_block, lines in groupby(
        _outside_code(draft), lambda line: bool(_BLOCK_MARK.match(line))
    ):
        if is_block:
            quotations += _in_block([_BLOCK_MARK.sub("", line, count=1) for line in lines])
        else:
            for paragraph in _paragraphs(list(lines)):
                quotations += _in_marks(paragraph)
    tidy = dict.fromkeys(" ".join(quotation.split()) for quotation in quotations)
    return [quotation for quotation in tidy if len(_WORD.findall(quotation)) >= MIN_WORDS]


def _outside_code(draft: str) -> Iterator[str]:
    """Yield the lines of a draft, with those of a fenced block of code left blank."""
    fence = None
    for line in draft.splitlines():
        mark = _FENCE.match(line)
        if mark and not fence:
            fence = mark[1]
        elif mark and fence and mark[1].startswith(fence):
            fence = None
        yield "" if fence or mark else line


def _paragraphs(lines: list[str]) -> list[str]:
    """Return the paragraphs and list items, so that one stray mark cannot mislead the next."""
    paragraphs: list[list[str]] = [[]]
    for line in lines:
        item = _ITEM.match(line)
        if item or not line.strip():
            paragraphs.append([])
        paragraphs[-1].append(line[item.end() :] if item else line)
    return ["\n".join(paragraph).strip() for paragraph in paragraphs]


def _in_marks(paragraph: str) -> Iterator[str]:
    for match in _QUOTATION.finditer(paragraph):
        if match.lastgroup:
            yield match[match.lastgroup]


def _in_block(lines: list[str]) -> Iterator[str]:
    """Yield each paragraph of a `>` block, without a line or a bracket that names its source."""
    is_alert = _ALERT.match(lines[0])  # such as `> [!NOTE]`, which holds the writer's own words
    quoted = [line for line in lines if not _ATTRIBUTION.match(line) and not _FENCE.match(line)]
    for paragraph in _paragraphs(quoted):
        in_marks = _QUOTATION.match(paragraph.lstrip("*_"))
        is_all_in_marks = (
            in_marks
            and in_marks.lastgroup
            and _ONLY_A_SOURCE.match(in_marks.string, in_marks.end())
        )
        if is_alert or is_all_in_marks:
            yield from _in_marks(paragraph)
        else:
            yield paragraph
