"""The text of a PDF: pages, annotations, fields, outline and embedded files. Runs in `pdf_worker`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pymupdf as _pymupdf

from scope_receipt.formats import pdf_pixels
from scope_receipt.formats.base import Document, OverLimit, Unreadable, broken, page_key
from scope_receipt.formats.draft import DocumentBuilder
from scope_receipt.formats.pdf_worker import allow_time

pymupdf: Any = _pymupdf  # it says that it is typed, but most of it is not

MAX_PAGES = 20_000

# What MuPDF says when it has left content out. It also warns of much that it has put right.
_LOSS = re.compile(
    r"(?im)^.*(premature end|zlib error|read error|treating as end of file|page may not be correct|ignoring rest"
    r"|too many syntax|cannot find (XObject|object)|cannot load (object|page|content)|not a stream|non-page"
    r"|unknown filter|alloc|nesting too deep|object out of range).*"
)
_UNMAPPED = re.compile(
    "[\ufffd\ue000-\uefff\x00-\x08\x0e-\x1f]"
)  # U+F000 and up are bullets from symbol fonts

# In Arabic, Hebrew and Indic scripts one glyph carries the text of a whole cluster, and its other glyphs carry none.
_CLUSTER = re.compile("(?<=[\u0590-\u0eff])\ufffd{1,12}|\ufffd{1,12}(?=[\u0590-\u0eff])")


def extract(source: bytes | str) -> Document:
    draft = DocumentBuilder("pdf")
    with _opened(source) as pdf:
        if not pdf.page_count:
            raise broken("PDF", "it has no pages")
        if pdf.page_count > MAX_PAGES:
            raise OverLimit.of(f"{MAX_PAGES:,} pages in a PDF")
        if pdf.is_repaired and not _ends_well(source):
            draft.gap(str(broken("PDF", "it is cut short, so pages may be missing")))
        notes: dict[int, list[str]] = defaultdict(list)
        with draft.part("outline and properties"):
            _notes(pdf, notes)
        with draft.part("embedded files"):
            _embedded_files(pdf, draft)
        judge = pdf_pixels.Judge()
        for index in range(pdf.page_count):
            allow_time()
            text, key = "", None
            with draft.part(f"page {index + 1}"):
                pymupdf.TOOLS.reset_mupdf_warnings()
                page = pdf[index]
                text = _text(page)
                typed = text
                text += "".join(f"{note}\n" for note in _annotations(page, text, draft))
                if _is_garbled(typed):
                    key = page_key(index + 1)
                elif judge.has_picture(page, typed=bool(typed)):
                    key = f"scan:{index + 1}"
                if loss := _LOSS.search(pymupdf.TOOLS.mupdf_warnings()):
                    draft.gap(f"page {index + 1}: {broken('page', loss[0])}")
            extra = (note for note in notes[index] if note.partition(": ")[2][:-1] not in text)
            draft.page((text + "".join(f"{note}\n" for note in extra)).replace("\0", "\ufffd"), key)
        draft.figures = judge.figures
    return draft.finish()


def render(source: bytes | str, number: int, typed_text: bool) -> bytes:
    with _opened(source) as pdf:
        if not 1 <= number <= pdf.page_count:
            raise Unreadable(f"there is no page {number}; the last is {pdf.page_count}")
        return pdf_pixels.render(pdf[number - 1], typed_text)


@contextmanager
def _opened(source: bytes | str) -> Iterator[Any]:
    pymupdf.TOOLS.mupdf_display_errors(False)
    try:
        pdf = (
            pymupdf.open(source, filetype="pdf")
            if isinstance(source, str)
            else pymupdf.open("pdf", source)
        )
    except pymupdf.FileDataError as error:
        raise broken("PDF", "cut short or damaged") from error
    try:
        if pdf.needs_pass:
            raise Unreadable(
                "locked PDF (it needs a password); save a copy without one, or exclude or waive it"
            )
        if pdf.is_pdf:
            _show_layers(pdf)
        yield pdf
    finally:
        pdf.close()
        pymupdf.TOOLS.store_shrink(100)
        pymupdf.TOOLS.reset_mupdf_warnings()


def _show_layers(pdf: Any) -> None:
    """Cut every layer loose in memory: content is only hidden by a group that says what it is."""
    if pdf.xref_get_key(pdf.pdf_catalog(), "OCProperties")[0] != "null":
        for xref in range(1, pdf.xref_length()):
            if _key(pdf, xref, "Type") in ("/OCG", "/OCMD"):
                pdf.xref_set_key(xref, "Type", "null")


def _key(pdf: Any, xref: int, key: str) -> str:
    """A dictionary's value, or "" if there is no such key or object."""
    try:
        kind, value = pdf.xref_get_key(xref, key)
    except (RuntimeError, ValueError, pymupdf.mupdf.FzErrorBase):
        return ""
    return "" if kind == "null" else str(value)


def _ends_well(source: bytes | str) -> bool:
    """A wrong offset is repaired without loss. A missing end is not."""
    if isinstance(source, str):
        with open(source, "rb") as stream:
            stream.seek(-65536, 2)
            source = stream.read()
    _, marker, rest = source[-65536:].rpartition(b"%%EOF")
    return bool(marker) and b" obj" not in rest


def _text(page: Any) -> str:
    """All of it, whether it is on the page, cropped away or covered."""
    text: str = page.get_text(flags=pymupdf.TEXT_PRESERVE_WHITESPACE, clip=pymupdf.INFINITE_RECT())
    return "".join(f"{line.rstrip()}\n" for line in text.split("\n") if line.strip())


def _is_garbled(text: str) -> bool:
    """Whether a font hides what its glyphs mean. A lone one is a bullet or a sign in a formula."""
    text = _CLUSTER.sub("", text)
    return bool(re.search(f"(?:{_UNMAPPED.pattern}){{4}}", text)) or len(
        _UNMAPPED.findall(text)
    ) > 0.1 * len(text)


def _annotations(page: Any, text: str, draft: DocumentBuilder) -> Iterator[str]:
    """Read from the raw objects, because PyMuPDF's own lists pass over some kinds."""
    mupdf = pymupdf.mupdf
    listed = mupdf.pdf_dict_gets(mupdf.pdf_page_from_fz_page(page.this).obj(), "Annots")
    for index in range(mupdf.pdf_array_len(listed)):
        annotation = mupdf.pdf_array_get(listed, index)
        kind = _string(annotation, "Subtype")
        if kind == "Widget":
            yield _field(annotation)
        elif kind == "Link" and (target := _string(annotation, "A/URI")) and target not in text:
            yield f"[Link: {target}]"
        rich = re.sub(r"<[^<>]*>", "", _string(annotation, "RC")).strip()
        said = [_string(annotation, "Contents") or rich, _string(annotation, "OverlayText")]
        if any(said) and kind != "Popup":
            author = f" by {name}" if (name := _string(annotation, "T")) else ""
            subject = f" ({topic})" if (topic := _string(annotation, "Subj")) else ""
            yield f"[{kind} annotation{author}{subject}: {' '.join(filter(None, said))}]"
        if kind in ("Sound", "Movie", "RichMedia", "3D"):
            draft.gap(
                f"page {page.number + 1}: its {kind} content is not read; review it yourself and waive the file"
            )


def _field(widget: Any) -> str:
    mupdf = pymupdf.mupdf
    name = mupdf.pdf_load_field_name2(widget)
    value, hint, choices = (
        _value(mupdf.pdf_dict_gets_inheritable(widget, key)) for key in ("V", "TU", "Opt")
    )
    return f"[Field {name}{f' ({hint})' if hint else ''}: {value}{f' (of {choices})' if choices else ''}]"


def _string(dictionary: Any, path: str) -> str:
    return _value(pymupdf.mupdf.pdf_dict_getp(dictionary, path))


def _value(value: Any, depth: int = 0) -> str:
    mupdf = pymupdf.mupdf
    if mupdf.pdf_is_name(value):
        return str(mupdf.pdf_to_name(value))
    if mupdf.pdf_is_array(value) and depth < 2:
        items = (
            _value(mupdf.pdf_array_get(value, index), depth + 1)
            for index in range(mupdf.pdf_array_len(value))
        )
        return ", ".join(dict.fromkeys(items))
    if mupdf.pdf_is_stream(value):
        return str(mupdf.pdf_load_stream_or_string_as_utf8(value))
    if mupdf.pdf_is_dict(value) and depth < 2:  # a signature
        return ", ".join(
            filter(
                None,
                (_value(mupdf.pdf_dict_gets(value, key), 2) for key in ("Name", "Reason", "M")),
            )
        )
    return str(mupdf.pdf_to_text_string(value)).replace("\r\n", "\n").replace("\r", "\n")


def _notes(pdf: Any, notes: dict[int, list[str]]) -> None:
    """What belongs to the whole file goes with the page that it points to, or the first."""
    for key in ("title", "author", "subject", "keywords"):
        if (value := pdf.metadata.get(key)) and value.lower() not in (
            "untitled",
            "anonymous",
            "unspecified",
        ):
            notes[0].append(f"[{key.title()}: {value}]")
    for _, title, number in pdf.get_toc():
        notes[number - 1 if 1 <= number <= pdf.page_count else 0].append(f"[Bookmark: {title}]")


def _embedded_files(pdf: Any, draft: DocumentBuilder) -> None:
    """Find files by their objects, since they may hang from the catalogue, a page, an annotation or a portfolio."""
    mupdf = pymupdf.mupdf
    document = mupdf.pdf_document_from_fz_document(pdf.this)
    names, streams = {}, []
    for xref in range(1, pdf.xref_length()):
        if xref % 10_000 == 0:
            allow_time()
        if _key(pdf, xref, "Type") == "/EmbeddedFile":
            streams.append(xref)
        for path in ("", "FS/"):
            if found := re.match(
                r"\d+", _key(pdf, xref, f"{path}EF/F") or _key(pdf, xref, f"{path}EF/UF")
            ):
                holder = mupdf.pdf_load_object(document, xref)
                names[int(found[0])] = _string(holder, f"{path}UF") or _string(holder, f"{path}F")
    listed = [
        (pdf.embfile_info(index)["filename"], pdf.embfile_get(index))
        for index in range(pdf.embfile_count())
    ]
    others = (
        (names.get(xref, ""), pdf.xref_stream(xref) or b"")
        for xref in dict.fromkeys([*names, *streams])
    )
    known = {data for _, data in listed}
    for name, data in [*listed, *(file for file in others if file[1] not in known)]:
        draft.attach(name, data)
    form = mupdf.pdf_dict_getp(mupdf.pdf_trailer(document), "Root/AcroForm/XFA")
    parts = [mupdf.pdf_array_get(form, index) for index in range(mupdf.pdf_array_len(form))] or [
        form
    ]
    if xfa := "".join(_value(part) for part in parts if mupdf.pdf_is_stream(part)):
        draft.attach("form.xml", xfa.encode(errors="replace"))
