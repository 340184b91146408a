"""The differences between two texts that change no word and no number."""

import re
import unicodedata

_PLAIN_FORMS = {
    **dict.fromkeys('‘’‚‛ʼ‹›“”„‟«»"', "'"),  # a quotation within another swaps its marks
    **dict.fromkeys("\N{HYPHEN}\N{NON-BREAKING HYPHEN}\N{FIGURE DASH}\N{MINUS SIGN}", "-"),
    **dict.fromkeys("\N{ZERO WIDTH SPACE}\N{WORD JOINER}\N{BYTE ORDER MARK}", ""),
    "\N{HORIZONTAL ELLIPSIS}": "...",
}
_VARIANT = re.compile(f"[{''.join(_PLAIN_FORMS)}]")


def fold(text: str) -> str:
    """Return text without its case, and with plain quotation marks and hyphens. Lines are kept.

    It goes no further than NFC, as NFKC would make 106 of 10⁶.
    """
    text = unicodedata.normalize("NFC", text.casefold())
    text = text.replace("\N{SOFT HYPHEN}\n", "-\n").replace("\N{SOFT HYPHEN}", "")
    return _VARIANT.sub(lambda match: _PLAIN_FORMS[match[0]], text)
