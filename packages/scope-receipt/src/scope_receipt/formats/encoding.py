"""Which encoding some bytes are in. chardet alone decides that."""

from collections.abc import Sequence
from typing import NamedTuple

UNDECODABLE = "backslashreplace"  # a stray byte is shown, never dropped

RARE_ENCODINGS = ("koi8-r", "cp866", "iso8859-2")
# What programs save text in today. With old Mac and mainframe code pages, most guesses are ties.
TEXT_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp1258"),
    *("cp874", "cp932", "cp949", "gb18030", "big5hkscs", "euc_jis_2004", "iso2022_jp_2"),
    *RARE_ENCODINGS,
)
# A Mac writes the names in a ZIP as UTF-8, and Windows in the DOS code page of its language.
_NAME_ENCODINGS = (
    *("utf-8", "cp437", "cp850", "cp852", "cp866", "cp737", "cp862"),
    *("cp932", "cp949", "gb18030", "big5hkscs"),
)


class Guess(NamedTuple):
    """An encoding that the bytes may be in."""

    encoding: str
    confidence: float


def guess_encodings(data: bytes, among: Sequence[str] = TEXT_ENCODINGS) -> list[Guess]:
    """Return chardet's guesses, the likeliest first. There are none for bytes that are no text."""
    import chardet  # noqa: PLC0415 (slow to load)

    results = chardet.detect_all(
        data,
        ignore_threshold=True,
        max_bytes=len(data) + 1,
        compat_names=False,
        include_encodings=among,
        no_match_encoding=among[0],
    )
    return [Guess(each["encoding"], each["confidence"]) for each in results if each["encoding"]]


def encoding_of_names(names: Sequence[bytes]) -> str:
    """Return the encoding of those names in a ZIP that are not marked as UTF-8."""
    guesses = guess_encodings(b"".join(b"/" + name for name in names[:500]), _NAME_ENCODINGS)
    return guesses[0].encoding if guesses else "cp437"  # as the ZIP specification has it
