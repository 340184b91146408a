"""Telling text from binary, and one legacy encoding from another."""

import re
import unicodedata

_CONTROLS = bytes(set(range(32)) - set(b"\a\b\t\n\v\f\r\x1a\x1b\x1c\x1d\x1e\x1f"))
_ASCII = bytes(range(128))

# Most used first, each with the letters beyond ASCII of the languages that are saved in it.
_ALPHABETS = {
    "cp1252": (
        "àâæçéèêëîïôœùûü",
        "äöüßé",
        "áéíóúüñ",
        "áâãàçéêíóôõú",
        "àèéìòù",
        "åäöé",
        "æøåé",
        "áðéíóúýþæö",
    ),
    "cp1250": ("ąćęłńóśźż", "áčďéěíňóřšťúůýž", "áäčďéíĺľňóôŕšťúýž", "áéíóöőúüű", "ăâîşţ", "čćđšž"),
    "cp1254": ("çğıiöşüâîû",),
    "iso8859_2": ("ąćęłńóśźż", "áčďéěíňóřšťúůýž"),
    "cp1257": ("ąčęėįšųūž", "āčēģīķļņšūž", "äõöüšž"),
}
_DOS_ALPHABETS = {
    "cp850": _ALPHABETS["cp1252"],
    "cp852": _ALPHABETS["cp1250"],
    "cp1252": _ALPHABETS["cp1252"],
}
_OTHER_LATIN = ("cp1258", "mac_roman", "cp850", "cp437")
# Each with the byte pairs that its standard gives to punctuation and to the characters in everyday use.
_EAST_ASIAN = {
    "cp932": ((0x8140, 0x9872),),
    "cp949": ((0xA1A1, 0xA3FE), (0xB0A1, 0xC8FE)),
    "gb18030": ((0xA1A1, 0xA3FE), (0xB0A1, 0xD7F9)),
    "euc_jp": ((0xA1A1, 0xA5F6), (0xB0A1, 0xCFD3)),
    "cp950": ((0xA140, 0xC67E),),
}
_OTHER_SCRIPTS = ("cp1251", "koi8_r", "cp866", "cp1253", "cp1255", "cp1256", "cp874", "iso8859_5")


def is_binary(data: bytes) -> bool:
    """Text may hold the odd control character. Compressed data has one in fourteen, and most formats have more."""
    controls = len(data) - len(data.translate(None, _CONTROLS))
    return controls * 40 > len(data) and (b"\0" in data or not data.isascii())


def unmarked_utf16(head: bytes) -> str | None:
    """UTF-16 without its mark shows in the zero halves of its ASCII characters."""
    if b"\0" not in head:
        return None
    for encoding, high, low in (
        ("utf-16-le", head[1::2], head[::2]),
        ("utf-16-be", head[::2], head[1::2]),
    ):
        if high.count(0) > max(4 * low.count(0), 2, len(high) // 20):
            text = head.decode(encoding, "replace")[:-1]
            if "".join(text.split()).isprintable() and "\ufffd" not in text:
                return encoding
    return None


def guess(data: bytes) -> str | None:
    """The encoding of bytes that are not valid UTF-8, or None if they look like no text."""
    high = len(data.translate(None, _ASCII))
    if len(data.decode("utf-8", "ignore").encode().translate(None, _ASCII)) * 3 >= high * 2:
        return "utf-8"  # with a few damaged characters
    sample = b"\n".join(line for line in data.splitlines() if not line.isascii())
    if len(sample) > 1 << 15:
        sample = b" ".join([word for word in sample.split() if not word.isascii()][:4000])
    if _is_other_script(sample):
        found = _east_asian(sample) or _statistical(sample, [*_OTHER_SCRIPTS, *_EAST_ASIAN])
    else:
        candidates = [*_ALPHABETS, *_OTHER_LATIN, *_OTHER_SCRIPTS, *_EAST_ASIAN]
        found = (
            _latin(sample, _ALPHABETS) or _east_asian(sample) or _statistical(sample, candidates)
        )
    return found or ("cp1252" if high * 10 < len(data) else None)


def _is_other_script(sample: bytes) -> bool:
    """Outside the Latin script, nearly every letter of a word is beyond ASCII."""
    spelt = b"".join(
        word for word in re.findall(rb"[A-Za-z\x80-\xff]{3,}", sample) if not word.isascii()
    )
    return len(spelt.translate(None, _ASCII)) * 5 > len(spelt) * 3 + 5


def _latin(sample: bytes, candidates: dict[str, tuple[str, ...]]) -> str | None:
    """Statistics fail on the few accents in a Western file, so ask which reading spells one language."""
    for encoding, alphabets in candidates.items():
        try:
            text = sample.decode(encoding)
        except UnicodeDecodeError:
            continue
        letters = {
            letter.lower()[0] for letter in set(text) if letter.isalpha() and letter not in "ªºµ"
        }
        letters = {letter for letter in letters if not letter.isascii()}
        inside = re.findall(r"(?<=[^\W\d])[^\x00-\x7f](?=[^\W\d])", text)
        spells = any(letters <= set(alphabet) for alphabet in alphabets) and all(
            map(_belongs_in_word, set(inside))
        )
        if spells and not re.search(
            "[\x80-\x9f\u2500-\u259f]", text
        ):  # controls, or the lines of DOS boxes
            return encoding
    return None


def _belongs_in_word(character: str) -> bool:
    return (
        unicodedata.category(character) in ("Ll", "Lu", "Pd", "Pf", "Zs", "Cf")
        or character in "´…·"
    )


def _east_asian(sample: bytes) -> str | None:
    """These decode each other's bytes without an error, but then into characters that nobody uses."""
    scores = {}
    for encoding, everyday in _EAST_ASIAN.items():
        try:
            pairs = [
                int.from_bytes(char.encode(encoding))
                for char in sample.decode(encoding)
                if not char.isascii()
            ]
        except UnicodeError:
            continue
        scores[encoding] = sum(
            low <= pair <= high for pair in pairs for low, high in everyday
        ) / len(pairs)
        if encoding == "cp949" and len(pairs) < 4:  # so few could as well be Chinese
            scores[encoding] -= 0.01
    best = max(scores, key=scores.__getitem__, default=None)
    return best if best and scores[best] >= 0.9 else None


def _statistical(sample: bytes, order: list[str]) -> str | None:
    from charset_normalizer import from_bytes  # slow to load

    matches = from_bytes(
        sample, cp_isolation=order, preemptive_behaviour=False, enable_fallback=False
    )
    best = matches.best()
    if best is None:
        return None
    ties = [
        match for match in matches if (match.chaos, match.coherence) == (best.chaos, best.coherence)
    ]
    return min((name for match in ties for name in match.could_be_from_charset), key=order.index)


def guess_for_names(names: list[bytes]) -> str:
    """The encoding of the names in a ZIP: UTF-8 from a Mac, or from Windows the DOS code page of its language."""
    sample = b"\n".join(names[:500])
    if len(sample.decode("utf-8", "ignore").encode()) == len(sample):
        return "utf-8"
    if not _is_other_script(sample) and (found := _latin(sample, _DOS_ALPHABETS)):
        return found
    words = b" ".join(word for word in re.split(rb"[./\n]", sample) if not word.isascii())
    if found := _east_asian(words):
        return found
    if _is_other_script(sample):
        return _statistical(words, ["cp866", "cp1251", "cp737", "cp862", *_EAST_ASIAN]) or "cp437"
    return "cp437"
