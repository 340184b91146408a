"""Reading one document as a scan does, and writing a workbook that no library would."""

import io

from scope_receipt import formats
from tests.scope.documents import zipped

RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def document(name, content):
    data = content.encode() if isinstance(content, str) else content
    return formats.extract(io.BytesIO(data), name)


def text_of(name, content):
    """Return the text of a document that was read with no gap."""
    found = document(name, content)
    assert not found.gaps
    return "".join(found.units)


def lines_of(name, content):
    """Return its lines, with one space between words."""
    return [" ".join(line.split()) for line in text_of(name, content).splitlines()]


def relationships(**targets):
    listed = "".join(
        f'<Relationship Id="{kind}" Type="{RELATIONSHIPS}/{kind}" Target="{target}"/>'
        for kind, target in targets.items()
    )
    return f"<Relationships>{listed}</Relationships>"


def workbook_with(rows, strings=""):
    sheet = f'<sheet xmlns:r="{RELATIONSHIPS}" name="Prices" r:id="worksheet"/>'
    links = relationships(worksheet="sheet.xml", sharedStrings="strings.xml")
    return zipped(
        {
            "[Content_Types].xml": "<Types/>",
            "xl/workbook.xml": f"<workbook><sheets>{sheet}</sheets></workbook>",
            "xl/_rels/workbook.xml.rels": links,
            "xl/sheet.xml": f"<worksheet><sheetData>{rows}</sheetData></worksheet>",
            "xl/strings.xml": f"<sst>{strings}</sst>",
        }
    )
