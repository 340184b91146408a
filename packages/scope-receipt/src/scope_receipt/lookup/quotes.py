"""`quotes`: whether each quotation of a draft is really in the documents, and where."""

from collections.abc import Sequence

from receipt_core.errors import ReceiptError
from scope_receipt.lookup.corpus import Corpus
from scope_receipt.lookup.nearest import NearestPassage, Words
from scope_receipt.lookup.quotation import Quotation, fold_stretch
from scope_receipt.models import Quote, Quotes

MAX_QUOTATIONS = 1000
MAX_QUOTATION_CHARACTERS = 20_000


def check_quotations(corpus: Corpus, texts: Sequence[str]) -> Quotes:
    """Look for each text. One that is not found comes with the nearest passage."""
    if len(texts) > MAX_QUOTATIONS:
        raise ReceiptError(f"The draft has over {MAX_QUOTATIONS:,} quotations. Check it in parts.")
    if any(len(text) > MAX_QUOTATION_CHARACTERS for text in texts):
        raise ReceiptError(
            f"A quotation is over {MAX_QUOTATION_CHARACTERS:,} characters. Split it."
        )
    quotations = [Quotation(text) for text in texts]
    quotes = _find(corpus, quotations)
    missing = [quotation for quotation in quotations if quotation.text not in quotes]
    if not missing:
        return Quotes(tuple(quotes[text] for text in texts), not_searched=())
    not_searched = corpus.not_searched
    quotes |= _with_nearest(corpus, missing)
    return Quotes(tuple(quotes[text] for text in texts), not_searched)


def _find(corpus: Corpus, quotations: Sequence[Quotation]) -> dict[str, Quote]:
    found: dict[str, Quote] = {}
    if not quotations:
        return found
    for stretch in corpus.stretches():
        folded = fold_stretch(stretch)
        for quotation in quotations:
            quote = found.get(quotation.text) or quotation.find_in(folded)
            if quote:
                found[quotation.text] = quote
        if len(found) == len(quotations):
            break
    return found


def _with_nearest(corpus: Corpus, missing: Sequence[Quotation]) -> dict[str, Quote]:
    passages = {quotation.text: NearestPassage(quotation.folded) for quotation in missing}
    for stretch in corpus.stretches():
        words = Words(fold_stretch(stretch))
        for passage in passages.values():
            passage.consider(words)
    return {text: Quote(text, False, nearest=passage.match) for text, passage in passages.items()}
