"""The files inside a PDF."""

import re
from typing import Any

from scope_receipt.formats.builder import DocumentBuilder
from scope_receipt.formats.pdf.objects import items_of, key_of, mupdf, string_at, text_of
from scope_receipt.formats.worker import allow_time


def attach_files(pdf: Any, builder: DocumentBuilder) -> None:
    """Attach every embedded file, and the XML of a dynamic form."""
    listed = set()
    for index in range(pdf.embfile_count()):
        data = pdf.embfile_get(index)
        builder.attach(pdf.embfile_info(index)["filename"], data)
        listed.add(data)
    document = mupdf.pdf_document_from_fz_document(pdf.this)
    for xref, name in _file_streams(pdf, document).items():
        data = pdf.xref_stream(xref) or b""
        if data not in listed:
            builder.attach(name, data)
    form = mupdf.pdf_dict_getp(mupdf.pdf_trailer(document), "Root/AcroForm/XFA")
    parts = [part for part in items_of(form) or [form] if mupdf.pdf_is_stream(part)]
    xml = "".join(builder.count(text_of(part)) for part in parts)
    if xml:
        builder.attach("form.xml", xml.encode(errors="replace"))


def _file_streams(pdf: Any, document: Any) -> dict[int, str]:
    """Return the name of each file's stream. Files may hang from a page or an annotation too."""
    names: dict[int, str] = {}
    for xref in range(1, pdf.xref_length()):
        if xref % 10_000 == 0:
            allow_time()
        if key_of(pdf, xref, "Type") == "/EmbeddedFile":
            names.setdefault(xref, "")
        for path in ("", "FS/"):
            reference = key_of(pdf, xref, f"{path}EF/F") or key_of(pdf, xref, f"{path}EF/UF")
            stream = re.match(r"\d+", reference)
            if stream:
                owner = mupdf.pdf_load_object(document, xref)
                name = string_at(owner, f"{path}UF") or string_at(owner, f"{path}F")
                names[int(stream[0])] = name
    return names
