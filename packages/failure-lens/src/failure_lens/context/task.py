"""Reading a task, or the diagnostics of a run, for what to look for."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from failure_lens.context.words import words

if TYPE_CHECKING:
    from failure_lens.diagnostics.models import Diagnostic

TITLE_WEIGHT = 7.0
_DIAGNOSTICS = 10  # an answer has no room for more causes than this
_PLACES = 3  # of each cause

# These are rare in code, so BM25 alone would take them for telling words.
_FILLER = frozenset(
    [
        "a",
        "about",
        "after",
        "also",
        "am",
        "an",
        "and",
        "any",
        "are",
        "as",
        "at",
        "be",
        "because",
        "been",
        "but",
        "by",
        "can",
        "could",
        "did",
        "do",
        "does",
        "doing",
        "don",
        "e",
        "even",
        "for",
        "from",
        "g",
        "had",
        "has",
        "have",
        "here",
        "how",
        "however",
        "i",
        "if",
        "in",
        "into",
        "is",
        "it",
        "its",
        "just",
        "like",
        "ll",
        "m",
        "may",
        "maybe",
        "me",
        "might",
        "more",
        "much",
        "my",
        "no",
        "not",
        "of",
        "on",
        "one",
        "only",
        "or",
        "our",
        "please",
        "s",
        "see",
        "seem",
        "seems",
        "should",
        "so",
        "some",
        "something",
        "such",
        "t",
        "than",
        "thank",
        "thanks",
        "that",
        "the",
        "their",
        "them",
        "then",
        "there",
        "these",
        "they",
        "think",
        "this",
        "those",
        "to",
        "too",
        "us",
        "ve",
        "very",
        "was",
        "we",
        "were",
        "what",
        "when",
        "where",
        "whether",
        "which",
        "while",
        "who",
        "why",
        "will",
        "with",
        "would",
        "you",
        "your",
    ]
)
_NAME = re.compile(r"(?<![\w.])\.?([^\W\d]\w*(?:(?:\.|::|#)[^\W\d]\w*)*)(\(?)")
_QUOTED = re.compile(r"`([^`\n]{1,200})`")
_PATH = re.compile(
    r"(?<![\w./\\@-])([\w./\\@-]+\.[A-Za-z]\w{0,5})\b(?:(?::|#L|\()(\d{1,7}))?(?::? in (\w+))?"
)
_PYTHON_FRAME = re.compile(r'File "([^"\n]{1,500})", line (\d{1,7})(?:, in (\w+))?')
_URL = re.compile(r"https?://\S+")
_ABOUT_TESTS = re.compile(r"\b(?:tests?|specs?|test_\w+|conftest)\b", re.IGNORECASE)


class Location(NamedTuple):
    path: str  # as it was written, perhaps on another machine
    line: int | None = None
    function: str | None = None
    owner: str = ""  # the function's class


class Query(NamedTuple):
    terms: dict[str, float]  # search words and their weights
    names: dict[tuple[str, ...], float]  # dotted names that look like code
    text: str
    paths: list[str]
    frames: list[Location]  # outermost first
    failures: list[list[Location]]  # for each cause of a failed run: its test, and then inwards
    about_tests: bool


def read(task: str, diagnostics: Sequence["Diagnostic"] = ()) -> Query:
    diagnostics = diagnostics[:_DIAGNOSTICS]
    title = task.strip().partition("\n")[0]
    text = "\n".join([task, *(diagnostic.text for diagnostic in diagnostics)])
    locations = _locations(text)
    prose = _URL.sub(" ", text)
    return Query(
        terms=_terms(title, prose) or _terms(title, text),
        names=_names(title, prose),
        text=prose,
        paths=list(dict.fromkeys(location.path for location in locations)),
        frames=[location for location in locations if location.line],
        failures=[_failure(diagnostic) for diagnostic in diagnostics],
        about_tests=bool(_ABOUT_TESTS.search(title)),
    )


def _terms(title: str, text: str) -> dict[str, float]:
    counts, titled = Counter(words(text).split()), set(words(title).split())
    telling = [
        word for word in counts if word not in _FILLER and not (word.isdigit() and len(word) < 3)
    ]
    return {
        word: 1 + math.log(counts[word]) + TITLE_WEIGHT * (word in titled)
        for word in telling or counts
    }


def _names(title: str, text: str) -> dict[tuple[str, ...], float]:
    quoted = {name for span in _QUOTED.findall(text) for name, _ in _NAME.findall(span)}
    titled = {name for name, _ in _NAME.findall(title)}
    names = {}
    for name, call in _NAME.findall(text):
        parts = tuple(re.split(r"\.|::|#", name))
        if (
            call
            or len(parts) > 1
            or "_" in name
            or name[1:] != name[1:].lower()
            or name in quoted
            or name == title
        ):
            names[parts] = 1.0 if name in titled else 0.5
    return names


def _locations(text: str) -> list[Location]:
    return [
        Location(path.replace("\\", "/"), int(number) if number else None, function or None)
        for line in text.split("\n")
        for path, number, function in _PYTHON_FRAME.findall(line) or _PATH.findall(line)
    ]


def _failure(diagnostic: "Diagnostic") -> list[Location]:
    places = diagnostic.places[:_PLACES]
    tests = [_test(place.test, place.file) for place in places if place.test]
    frames = [*reversed(diagnostic.frames), *reversed(places)]
    return [
        *tests,
        *(Location(place.file, place.line) for place in frames if place.file and place.line),
    ]


def _test(test: str, file: str | None) -> Location:
    """From `tests/test_a.py::Case::test_b[1]`, `test_b (tests.Case.test_b)`, `TestB/sub` or the like."""
    path, separator, name = test.partition("::")
    if not separator or "." not in path:
        path, name = file or "", test
    name = re.split(r" \(|[\[(/]", name)[0]
    *_, owner, function = "", *re.split(r"\.|::|#| > | › ", name)
    return Location(path, None, function, owner)
