"""Read a picture with the Tesseract program, and refuse a result that is mostly guesswork."""

import os
import time
from io import BytesIO
from typing import TYPE_CHECKING, NamedTuple

from scope_receipt.formats.base import Unreadable

if TYPE_CHECKING:
    from PIL.Image import Image

_VIEW = "look at it with scope_view, or waive the file"
_SURE = 60  # of Tesseract's 100: turned text, other scripts and textures score less


class Reading(NamedTuple):
    text: str
    sure: int  # letters and digits in words that Tesseract is sure of
    total: int


def available() -> bool:
    import shutil

    return shutil.which("tesseract") is not None


def read(png: bytes, timeout: float) -> str:
    """The text of a rendered picture, or "" for a blank one. Raises `Unreadable` if it has to be looked at."""
    from PIL import Image, ImageOps

    from scope_receipt.formats import pixels

    deadline = time.monotonic() + timeout
    image = pixels.decode(pixels.load(BytesIO(png)), 1, pixels.RENDER_PIXELS)
    if pixels.is_blank(image):
        return ""
    image = ImageOps.autocontrast(image.convert("L"))
    if (
        image.width * image.height < 1_500_000
    ):  # letters at a screen's resolution are too small for Tesseract
        image = image.resize((image.width * 2, image.height * 2), Image.Resampling.LANCZOS)
    best = Reading("", 0, 0)
    # Layout 3 finds columns and paragraphs; 11 finds scattered words, as in a diagram.
    for turn, layout in ((0, 3), (0, 11), (180, 3), (90, 3), (270, 3)):
        reading = _recognise(image.rotate(turn, expand=True), layout, deadline)
        if reading.sure >= 4 and reading.sure >= 0.8 * reading.total:
            return reading.text
        best = max(best, reading, key=lambda each: 2 * each.sure - each.total)
    if best.sure >= 8 and best.sure >= 0.6 * best.total:
        return best.text
    raise Unreadable(f"OCR found no text that it could trust in this picture; {_VIEW}")


def _recognise(image: "Image", layout: int, deadline: float) -> Reading:
    from scope_receipt.formats import pixels

    table = _tesseract(
        ["stdin", "stdout", "--psm", str(layout), "-c", "tessedit_create_tsv=1"],
        pixels.png(image),
        deadline,
    )
    lines: dict[tuple[str, ...], list[str]] = {}
    sure = total = 0
    for row in table.split("\n")[1:]:
        fields = row.rstrip("\r").split("\t")
        if len(fields) == 12 and (word := fields[11].strip()):
            lines.setdefault(tuple(fields[1:5]), []).append(word)
            letters = sum(map(str.isalnum, word))
            total += letters
            sure += letters * (letters > 1 and float(fields[10]) >= _SURE)
    return Reading("".join(" ".join(words) + "\n" for words in lines.values()), sure, total)


def _tesseract(arguments: list[str], data: bytes, deadline: float) -> str:
    import subprocess

    try:
        done = subprocess.run(
            ["tesseract", *arguments],
            input=data,
            capture_output=True,
            timeout=max(deadline - time.monotonic(), 0.01),
            env=os.environ | {"OMP_THREAD_LIMIT": "1"},
        )
    except subprocess.TimeoutExpired:
        raise Unreadable(f"OCR took too long on this picture; {_VIEW}") from None
    except OSError as error:
        raise Unreadable(
            f"Tesseract could not be started ({error.strerror}); install it, or {_VIEW}"
        ) from None
    if done.returncode:
        cause = " ".join(done.stderr.decode(errors="replace").split())[-160:]
        raise Unreadable(f"Tesseract failed ({cause}); {_VIEW}")
    return done.stdout.decode(errors="replace")
