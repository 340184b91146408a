"""`search`: where a text occurs in the documents, which grep cannot see into."""

import re
from collections.abc import Iterator
from itertools import islice

from receipt_core.errors import ReceiptError
from scope_receipt.lookup.corpus import Corpus, Folded
from scope_receipt.lookup.typography import fold
from scope_receipt.models import Match, Matches

MAX_QUERY_CHARACTERS = 1000


def search(corpus: Corpus, text: str, limit: int) -> Matches:
    """Return up to `limit` places that have the text, in any case and across line breaks."""
    words = fold(text).split()
    if not words:
        raise ReceiptError("There is no text to search for.")
    if len(text) > MAX_QUERY_CHARACTERS:
        raise ReceiptError(f"The text to search for is over {MAX_QUERY_CHARACTERS:,} characters.")
    pattern = re.compile(r"\s+".join(map(re.escape, words)))
    matches = tuple(islice(_matches(corpus, pattern), limit + 1))
    return Matches(matches[:limit], len(matches) > limit, corpus.not_searched)


def _matches(corpus: Corpus, pattern: re.Pattern[str]) -> Iterator[Match]:
    for stretch in corpus.stretches():
        folded = Folded(stretch, fold("\n".join(stretch.lines)))
        last_line = stretch.repeated - 1
        for found in pattern.finditer(folded.text):
            line = folded.line_at(found.end() - 1)
            if line > last_line:  # as in grep, a line is given once
                last_line = line
                yield folded.match(found.start(), found.end())
