"""Finding the ink in a picture, and the marks in it that look like writing.

A mask here is a grey image that is white where there is ink.
"""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from PIL import Image, ImageChops, ImageFilter, ImageOps

from scope_receipt.formats.columns import Box
from scope_receipt.formats.images.pixels import threshold

_CONTRAST = 40  # of 255, between ink and its ground
_MAX_RUNS = 300_000  # more is a photograph or a texture
_MAX_NEIGHBOURS = 30
_MAX_CHAIN = 200
_INK_RUN = re.compile(rb"\xff+")


class _Run(NamedTuple):
    """Ink in one row of pixels, and the mark that it is a part of."""

    left: int
    right: int
    mark: int


def against_paper(image: Image.Image) -> Image.Image:
    """Return a mask of all that differs from the picture's commonest tone."""
    grey = image.convert("L")
    tones = grey.histogram()
    paper = Image.new("L", grey.size, tones.index(max(tones)))
    return threshold(ImageChops.difference(grey, paper), _CONTRAST)


def lift(grey: Image.Image, reach: int) -> Image.Image:
    """Return how far each pixel differs from its ground, as white on black.

    The ground is the median within `reach` pixels, so a shaded row or a dark band drops out, and
    light and dark writing come out alike.
    """
    step = max(reach // 3, 1)
    small = grey.resize((grey.width // step + 1, grey.height // step + 1), Image.Resampling.NEAREST)
    lighten = ImageFilter.MaxFilter(5)
    darken = ImageFilter.MinFilter(5)
    median = small.filter(ImageFilter.MedianFilter(7))
    # A median rounds the corners of a band, which would then pass for ink. These two do not.
    under_dark_ink = ImageChops.darker(median, small.filter(lighten).filter(darken))
    under_light_ink = ImageChops.lighter(median, small.filter(darken).filter(lighten))
    dark = ImageChops.subtract(under_dark_ink.resize(grey.size, Image.Resampling.NEAREST), grey)
    light = ImageChops.subtract(grey, under_light_ink.resize(grey.size, Image.Resampling.NEAREST))
    return ImageChops.lighter(dark, light)


def solid_share(mask: Image.Image, radius: int) -> float:
    """Return the share of the ink that lies deep inside a solid shape, as no stroke's does."""
    deep = mask.filter(ImageFilter.BoxBlur(radius)).histogram()[255]
    return deep / max(mask.histogram()[255], 1)


def mask_of(lifted: Image.Image) -> Image.Image:
    """Return the mask of a lifted picture's ink."""
    return threshold(lifted, _CONTRAST)


def find_rules(mask: Image.Image, length: int) -> Image.Image:
    """Return a mask of the level and upright lines that are at least this long."""
    rules = Image.new("L", mask.size)
    half = length // 2
    for along, across in (((half, 0), (0, 1)), ((0, half), (1, 0))):
        thick = threshold(mask.filter(ImageFilter.BoxBlur(across)), 1)  # a scan is never straight
        middles = threshold(thick.filter(ImageFilter.BoxBlur(along)), 255)
        grown = (along[0] + 2, along[1] + 2)
        rules = ImageChops.lighter(rules, threshold(middles.filter(ImageFilter.BoxBlur(grown)), 1))
    return rules


def find_marks(mask: Image.Image) -> list[Box]:
    """Return the box of each connected patch of ink."""
    boxes: list[Box] = []
    merged_into: list[int] = []

    def root(mark: int) -> int:
        while merged_into[mark] != mark:
            merged_into[mark] = merged_into[merged_into[mark]]
            mark = merged_into[mark]
        return mark

    data = mask.tobytes()
    above: list[_Run] = []
    for top in range(mask.height):
        if len(boxes) > _MAX_RUNS:
            break
        row = []
        first = 0  # the first run above that may still touch one in this row
        for match in _INK_RUN.finditer(data[top * mask.width : (top + 1) * mask.width]):
            run = _Run(*match.span(), mark=len(boxes))
            boxes.append(Box(run.left, top, run.right, top + 1))
            merged_into.append(run.mark)
            while first < len(above) and above[first].right < run.left:
                first += 1
            for index in range(first, len(above)):
                if above[index].left > run.right:
                    break
                touched = root(above[index].mark)
                merged_into[touched] = run.mark
                boxes[run.mark] = boxes[run.mark].joined(boxes[touched])
            row.append(run)
        above = row
    return [box for mark, box in enumerate(boxes) if merged_into[mark] == mark]


def chains(marks: Sequence[Box]) -> list[list[Box]]:
    """Group the marks that follow each other as letters do: close, and of a like size."""
    if not marks:
        return []
    cell = 2 * sorted(map(_extent, marks))[len(marks) * 9 // 10]
    nearby: dict[tuple[int, int], list[Box]] = defaultdict(list)
    for mark in marks:
        nearby[int(mark.centre // cell), int(mark.middle // cell)].append(mark)
    unchained = set(marks)
    found = []
    for start in marks:
        if start not in unchained:
            continue
        unchained.remove(start)
        chain = [start]
        for mark in chain:  # it grows as we go
            for other in _around(mark, nearby, cell):
                if other in unchained and _are_neighbours(mark, other):
                    unchained.remove(other)
                    chain.append(other)
        found.append(chain)
    return found


def has_three_in_line(chain: Sequence[Box]) -> bool:
    """Tell whether three marks follow each other in a straight line, at any slant."""
    for mark in chain:
        beside = [other for other in chain[:_MAX_CHAIN] if _is_next_letter(mark, other)]
        for before, after in combinations(beside, 2):
            halfway = ((before.centre + after.centre) / 2, (before.middle + after.middle) / 2)
            if math.dist(halfway, (mark.centre, mark.middle)) <= 0.25 * _extent(mark):
                return True
    return len(chain) > _MAX_CHAIN


def is_blot(grey: Image.Image, thickness: float) -> bool:
    """Tell whether a word is a nearly solid bar, as when lines are printed over each other."""
    mask = threshold(ImageOps.invert(ImageOps.autocontrast(grey)), 96)
    rows = mask.resize((1, mask.height), Image.Resampling.BOX).tobytes()
    is_on_light_paper = min(rows) < 128
    return is_on_light_paper and sum(row > 0.7 * 255 for row in rows) >= thickness


def _is_next_letter(mark: Box, other: Box) -> bool:
    overlap = mark.holds_middle_of(other) or other.holds_middle_of(mark)
    return not overlap and _are_neighbours(mark, other)


def _around(mark: Box, nearby: dict[tuple[int, int], list[Box]], cell: float) -> list[Box]:
    column = int(mark.centre // cell)
    row = int(mark.middle // cell)
    marks = []
    for across in (column - 1, column, column + 1):
        for down in (row - 1, row, row + 1):
            marks += nearby.get((across, down), [])[:_MAX_NEIGHBOURS]
    return marks


def _are_neighbours(one: Box, other: Box) -> bool:
    smaller, larger = sorted((_extent(one), _extent(other)))
    across = max(one.left, other.left) - min(one.right, other.right)
    down = max(one.top, other.top) - min(one.bottom, other.bottom)
    return larger <= 2.2 * smaller and max(across, down) <= 0.6 * larger


def _extent(mark: Box) -> float:
    return max(mark.width, mark.height)
