"""What is laid over a PDF's page: comments, links, form fields and lines through words."""

import re
from collections.abc import Iterator
from typing import Any

from scope_receipt.formats.builder import DocumentBuilder
from scope_receipt.formats.columns import Box
from scope_receipt.formats.pdf.objects import items_of, mupdf, pymupdf, string_at, text_of

_UNREAD_KINDS = ("Sound", "Movie", "RichMedia", "3D")


def annotation_lines(page: Any, page_text: str, builder: DocumentBuilder) -> Iterator[str]:
    """Yield a line for each annotation that says something."""
    for annotation in _annotations(page):
        kind = string_at(annotation, "Subtype")
        if kind == "Widget":
            yield _field(annotation)
        elif kind == "Link":
            target = string_at(annotation, "A/URI")
            if target not in page_text:
                yield f"[Link: {target}]"
        elif kind in _UNREAD_KINDS:
            builder.gap(
                f"page {page.number + 1}: its {kind} content is not read; review it yourself and "
                "waive the file"
            )
        comment = _comment(annotation, kind)
        if comment and kind != "Popup":  # a popup repeats its parent
            yield comment


def struck_areas(page: Any) -> list[Box]:
    """Return the areas that a reviewer has struck out, in the coordinates of the page's text."""
    areas = []
    for annotation in _annotations(page):
        if string_at(annotation, "Subtype") != "StrikeOut":
            continue
        stored = items_of(mupdf.pdf_dict_gets(annotation, "QuadPoints"))
        stored = stored or items_of(mupdf.pdf_dict_gets(annotation, "Rect"))
        numbers = [mupdf.pdf_to_real(number) for number in stored]
        for start in range(0, len(numbers) - 3, 8):
            across = numbers[start : start + 8 : 2]
            down = numbers[start + 1 : start + 8 : 2]
            area = pymupdf.Rect(min(across), min(down), max(across), max(down))
            areas.append(Box(*area * page.transformation_matrix))
    return areas


def _annotations(page: Any) -> list[Any]:
    return items_of(mupdf.pdf_dict_gets(mupdf.pdf_page_from_fz_page(page.this).obj(), "Annots"))


def _comment(annotation: Any, kind: str) -> str:
    text = string_at(annotation, "Contents")
    if not text:
        text = re.sub(r"<[^<>]*>", "", string_at(annotation, "RC")).strip()
    text = " ".join(filter(None, [text, string_at(annotation, "OverlayText")]))
    if not text:
        return ""
    label = f"{kind} annotation"
    author = string_at(annotation, "T")
    if author:
        label += f" by {author}"
    subject = string_at(annotation, "Subj")
    if subject:
        label += f" ({subject})"
    return f"[{label}: {text}]"


def _field(widget: Any) -> str:
    def inherited(key: str) -> str:
        return text_of(mupdf.pdf_dict_gets_inheritable(widget, key))

    name = mupdf.pdf_load_field_name2(widget)
    value = inherited("V")
    hint = inherited("TU")
    if hint:
        name += f" ({hint})"
    choices = inherited("Opt")
    if choices:
        value += f" (of {choices})"
    return f"[Field {name}: {value}]"
