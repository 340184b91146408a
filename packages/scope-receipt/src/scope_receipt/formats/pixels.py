"""Decode pictures, judge whether they may hold text, and prepare them for OCR and for viewing."""

import warnings
from io import BytesIO
from itertools import groupby
from typing import BinaryIO, cast

from PIL import Image, ImageChops, ImageOps, ImageStat, UnidentifiedImageError

from scope_receipt.formats.base import Unreadable
from scope_receipt.formats.draft import Size

MAX_PIXELS = 50_000_000
MAX_FRAMES = 2_000
RENDER_PIXELS = 12_000_000  # an A4 page at 350 dpi
PREVIEW_PIXELS = 2_400_000
PREVIEW_SIDE = 2_000
PREVIEW_BYTES = 700_000  # under 1 MB in base64

# Others, such as EPS, would have Pillow start a program.
_FORMATS = ("PNG", "JPEG", "GIF", "TIFF", "BMP", "DIB", "WEBP", "AVIF", "JPEG2000", "ICO", "PPM")
_INCH = 72
_EDGE = 24  # the least step in brightness, of 255, that can be the edge of a stroke


def load(stream: BinaryIO) -> Image.Image:
    """Open a picture without decoding it."""
    Image.init()
    try:
        with warnings.catch_warnings(action="ignore"):
            return Image.open(stream, formats=[name for name in _FORMATS if name in Image.OPEN])
    except Image.DecompressionBombError:
        raise _too_large() from None
    except UnidentifiedImageError:
        raise Unreadable(
            "a broken picture, or one of an unknown kind; save it as PNG, or waive the file"
        ) from None


def frame_count(image: Image.Image) -> int:
    """Every page of a TIFF counts, and every frame of an animation. The extra frames of a JPEG are previews."""
    count = 1 if image.format == "MPO" else int(getattr(image, "n_frames", 1))
    if count > MAX_FRAMES:
        raise Unreadable(
            f"over the limit of {MAX_FRAMES:,} frames in a picture; split it, or waive the file"
        )
    return count


def decode(image: Image.Image, frame: int, most_pixels: int) -> Image.Image:
    """One frame, from 1: upright, opaque, in grey or RGB, and of a bounded size."""
    with warnings.catch_warnings(action="ignore"):
        image.seek(frame - 1)
        scale = min(1, (most_pixels / (image.width * image.height)) ** 0.5)
        size = max(1, int(image.width * scale)), max(1, int(image.height * scale))
        image.draft(None, size)  # a JPEG can be decoded at a fraction of its size
        if image.width * image.height > MAX_PIXELS * (3 if image.mode in ("1", "L") else 1):
            raise _too_large()
        if image.mode.startswith(("I", "F")):
            image = image.convert("F")
            top = max(cast(float, image.getextrema()[1]), 1)
            image = image.point(lambda value: value * (255 / top)).convert("L")
        elif image.mode not in ("L", "RGB", "RGBA") or "transparency" in image.info:
            image = image.convert(
                "RGBA" if image.has_transparency_data else "L" if image.mode == "1" else "RGB"
            )
        if image.size != size:
            image = _shrunk(image, size)
        image = ImageOps.exif_transpose(image)
    if image.mode != "RGBA":
        return image
    alpha = image.getchannel("A")
    # White writing on a clear ground would vanish on white paper.
    light = (
        alpha.getextrema()[0] == 0 and ImageStat.Stat(image.convert("L"), alpha).extrema[0][0] > 200
    )
    paper = Image.new("RGB", image.size, "black" if light else "white")
    paper.paste(image, mask=alpha)
    return paper


def _shrunk(image: Image.Image, size: tuple[int, int]) -> Image.Image:
    if image.mode == "RGBA":  # Pillow would first copy all of it
        return Image.merge("RGBA", [_shrunk(image.getchannel(band), size) for band in "RGBA"])
    return image.resize(size, Image.Resampling.LANCZOS, reducing_gap=1.5)


def _too_large() -> Unreadable:
    return Unreadable(
        f"over the limit of {MAX_PIXELS // 10**6} megapixels in a picture; shrink it, or waive the file"
    )


def is_small(shown: Size) -> bool:
    """Whether this is the size of a logo or a signature, or as thin as a rule."""
    short, long = sorted(shown)
    return short < 5 or (long <= 3 * _INCH and short * long <= 3 * _INCH**2)


def frames_with_text(data: bytes, shown: Size | None) -> list[int]:
    """The frames of a picture in a document that must be read. With none, it is a figure."""
    image = load(BytesIO(data))
    if (count := frame_count(image)) > 1 and image.format == "TIFF":
        return list(range(1, count + 1))
    shown = shown if shown and min(shown) > 0 else (image.width * 0.75, image.height * 0.75)
    if is_tiny(image.size, shown):
        return []
    return [1] if may_hold_text(decode(image, 1, 2_000_000), shown) else []


def is_tiny(size: tuple[int, int], shown: Size) -> bool:
    """Whether a picture is a figure whatever it shows: too few pixels for a letter, or a small one for a passage."""
    return min(size) < 7 or max(size) < 33 or (is_small(shown) and max(size) < 300)


def may_hold_text(image: Image.Image, shown: Size) -> bool:
    """False only for a blank or smooth picture, a logo, and a small photograph."""
    edges = _edges(image)
    if not edges.getbbox():
        return False
    if is_small(shown):  # a scan may have been shrunk to fit
        return max(_lines(edges), _lines(_edges(image.transpose(Image.Transpose.TRANSPOSE)))) >= 4
    return shown[0] * shown[1] > 20 * _INCH**2 or _has_paper(image) or _lines(edges) >= 4


def is_blank(image: Image.Image) -> bool:
    """Whether there is less ink than a letter has: paper, a tint or a speck of dust."""
    return _edges(image).histogram()[255] < 12


def _edges(image: Image.Image) -> Image.Image:
    """White where the colour changes sharply from left to right, as at the stem of a letter."""
    if image.width < 4:
        return Image.new("L", (1, 1))
    steps = ImageChops.difference(
        image.crop((3, 0, *image.size)), image.crop((0, 0, image.width - 3, image.height))
    )
    return (
        steps.point(lambda step: 255 * (step >= _EDGE))
        .convert("L")
        .point(lambda step: 255 * (step > 0))
    )


def _lines(edges: Image.Image) -> int:
    """How many bands look like lines of writing: thin, full of edges, and set apart by quieter rows."""
    rows = edges.resize((1, edges.height), Image.Resampling.BOX).tobytes()
    threshold = max(2, max(rows) / 4)
    bands = [len(list(band)) for busy, band in groupby(rows, lambda row: row > threshold) if busy]
    return sum(4 <= height <= max(edges.size) / 16 for height in bands)


def _has_paper(image: Image.Image) -> bool:
    """Whether one tone fills much of the picture, as in a scan, a screenshot or a chart."""
    tones = image.convert("L").histogram()
    return (
        max(sum(tones[tone : tone + 40]) for tone in range(0, 256, 4))
        > 0.45 * image.width * image.height
    )


def png(image: Image.Image, effort: int = 1) -> bytes:
    out = BytesIO()
    image.save(out, "PNG", compress_level=effort, icc_profile=None)
    return out.getvalue()


def render(stream: BinaryIO, frame: int) -> bytes:

    return png(decode(load(stream), frame, RENDER_PIXELS))


def preview(data: bytes) -> bytes:
    image = decode(load(BytesIO(data)), 1, PREVIEW_PIXELS)
    image.thumbnail((PREVIEW_SIDE, PREVIEW_SIDE))
    small = png(image, 6)
    while len(small) > PREVIEW_BYTES:
        # Colours go before sharpness does.
        small = png(image.quantize(16, dither=Image.Dither.NONE), 6)
        image.thumbnail((image.width * 0.8, image.height * 0.8))
    return small
