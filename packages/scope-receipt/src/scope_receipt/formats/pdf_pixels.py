"""Decide whether a PDF page shows text that is not typed, and draw pages. Runs in `pdf_worker`."""

from collections import defaultdict
from typing import Any

import pymupdf as _pymupdf
from PIL import Image

from scope_receipt.formats import pixels

pymupdf: Any = _pymupdf

Box = tuple[float, float, float, float]

_DPI = 300
_JUDGING_DPI = 110
_MOST_JUDGED = 30  # pictures on one page
_SCAN_AREA = (
    12 * 72**2
)  # that small pictures cover together when they are the tiles or strips of one scan
_OUTLINE_STROKES = 600  # of different shapes on a page
_OUTLINED_LINE = (
    20,
    8,
)  # shapes in a row, and different ones among them: more than the name in a logo has


class Judge:
    """Judges the pages of one file, and counts its figures."""

    def __init__(self) -> None:
        self._figures: set[Box] = set()  # a logo is in the same place on every page

    @property
    def figures(self) -> int:
        return len(self._figures)

    def has_picture(self, page: Any, typed: bool) -> bool:
        """The page loses its typed text, so take that first."""
        _uncrop(page)
        log = page.get_bboxlog()
        if not typed:
            return bool(log) and not pixels.is_blank(_draw(page, _JUDGING_DPI))
        if any(kind == "fill-path" for kind, _ in log) and _has_outlines(page):
            return True
        boxes = {
            tuple(map(round, box)) for kind, box in log if kind in ("fill-image", "fill-imgmask")
        }
        if not boxes:
            return False
        _remove_text(page)
        areas = [pymupdf.Rect(box) * page.rotation_matrix & page.rect for box in boxes]
        small = [area for area in areas if pixels.is_small((area.width, area.height))]
        judged = sorted(areas, key=abs, reverse=True)[:_MOST_JUDGED] + [page.rect] * (
            sum(map(abs, small)) > _SCAN_AREA
        )
        for area in judged:
            shown = area.width, area.height
            dpi = _DPI if pixels.is_small(shown) else _JUDGING_DPI
            if min(shown) >= 5 and pixels.may_hold_text(_draw(page, dpi, area), shown):
                return True
        self._figures |= boxes
        return False


def render(page: Any, typed_text: bool) -> bytes:
    _uncrop(page)
    if not typed_text:
        _remove_text(page)
    return pixels.png(_draw(page, _DPI))


def _has_outlines(page: Any) -> bool:
    """Whether text was turned into drawings. A shape counts once: letters differ, unlike the dots of a chart."""
    rows: dict[int, list[tuple[int, int, int]]] = defaultdict(list)
    for path in page.get_cdrawings():
        left, top, right, bottom = path["rect"]
        if "f" in path["type"] and 3 <= bottom - top <= 40 and len(path["items"]) > 6:
            rows[round(bottom / 8)].append(
                (len(path["items"]), round(right - left), round(bottom - top))
            )
    strokes = sum(count for count, _, _ in {shape for row in rows.values() for shape in row})
    lines = (row + rows.get(level + 1, []) for level, row in rows.items())
    most, different = _OUTLINED_LINE
    return strokes >= _OUTLINE_STROKES or any(
        len(line) >= most and len(set(line)) >= different for line in lines
    )


def _uncrop(page: Any) -> None:
    """In memory only. What is cropped away is still in the file."""
    if page.cropbox != page.mediabox:
        page.parent.xref_set_key(page.xref, "CropBox", "[{} {} {} {}]".format(*page.mediabox))


def _remove_text(page: Any) -> None:
    """In memory only."""
    page.add_redact_annot(page.rect * page.derotation_matrix, fill=False)
    page.apply_redactions(images=0, graphics=0)


def _draw(page: Any, dpi: float, area: Any = None) -> Image.Image:
    zoom = min(dpi / 72, (pixels.RENDER_PIXELS / max(abs(area or page.rect), 1)) ** 0.5)
    drawn = page.get_pixmap(matrix=pymupdf.Matrix(zoom, zoom), clip=area)
    return Image.frombytes("RGB", (drawn.width, drawn.height), drawn.samples_mv)
