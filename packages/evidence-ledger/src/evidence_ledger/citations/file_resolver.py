"""`file:PATH[#10-20]`: lines of a project's file, followed when they move."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path

from evidence_ledger.citations.cited_file import MAX_TEXT_BYTES, CitedFile
from evidence_ledger.citations.landmarks import Landmarks, LineSearch
from receipt_core import ranges
from receipt_core.citations import Citation, Pin, Standing
from receipt_core.errors import ReceiptError, describe
from receipt_core.git import find_repository
from receipt_core.text import plural

_NOT_TEXT = f"binary or over {MAX_TEXT_BYTES >> 20} MB"


class FileResolver:
    """The resolver of `file:` citations."""

    scheme = "file"

    def pin(self, citation: Citation, root: Path) -> Pin:
        """Record what the citation points at, and refuse one that points at nothing."""
        try:
            path = _inside_project(root, citation.target)
            file = CitedFile(path)
        except (FileNotFoundError, NotADirectoryError):
            raise ReceiptError(f"{citation}: there is no such file in {root}.") from None
        except OSError as error:
            raise ReceiptError(f"{citation}: {describe(error)}.") from None
        name = Path(os.path.relpath(path, root.resolve())).as_posix()
        ref = str(citation._replace(target=name))
        detail = {"path": name, "file": file.digest}
        if not citation.lines:
            return Pin(ref, file.digest, file.excerpt(0, len(file.lines)), detail)

        if not file.is_text:
            raise ReceiptError(f"{citation}: the file is {_NOT_TEXT}. Cite it whole.")
        first_line, end = citation.lines
        start = first_line - 1
        if end > len(file.lines):
            raise ReceiptError(f"{citation}: the file has only {plural(len(file.lines), 'line')}.")
        detail |= Landmarks.of(file, start, end).to_stored()
        return Pin(ref, file.digest_of(start, end), file.excerpt(start, end), detail)

    def examine(self, pins: list[Pin], root: Path) -> list[Standing]:
        """Return how each pin stands now. A file that several cite is read once."""

        @cache
        def open_file(name: str) -> CitedFile:
            return CitedFile(_inside_project(root, name))

        return [_examine(pin, open_file) for pin in pins]


def _inside_project(root: Path, name: str) -> Path:
    """Return a cited file's path. A citation quotes it, so it must not lead out of the project."""
    repository = find_repository(root)
    top = repository.top if repository else root.resolve()
    resolved = Path(os.path.realpath(root / name))
    if not resolved.is_relative_to(top):
        raise ReceiptError(
            f"{name} is outside the project, {top}. Name it in a free-text source instead."
        )
    # Links inside the project stay in the name, so that pointing one elsewhere counts as a change.
    with_links = Path(os.path.abspath(root / name))
    if with_links.is_relative_to(top) and Path(os.path.realpath(with_links)) == resolved:
        return with_links
    return resolved


def _examine(pin: Pin, open_file: Callable[[str], CitedFile]) -> Standing:
    try:
        file = open_file(pin.detail["path"])
    except (FileNotFoundError, NotADirectoryError):
        return Standing("stale", "the file was deleted or renamed")
    except OSError as error:
        return Standing("unknown", f"the file cannot be read: {error.strerror}")
    except ReceiptError as error:
        return Standing("unknown", str(error))
    if file.digest == pin.detail["file"]:
        return Standing("fresh", "unchanged")
    landmarks = Landmarks.from_stored(pin.detail)
    if not landmarks:
        return Standing("stale", "the file was edited")
    if not file.is_text:
        return Standing("unknown", f"the file is now {_NOT_TEXT}")
    return _follow_lines(pin, file, landmarks)


def _follow_lines(pin: Pin, file: CitedFile, landmarks: Landmarks) -> Standing:
    search = LineSearch(file, landmarks)
    start = search.original()
    if start is None and search.is_ambiguous():
        note = "the text still occurs in the file, but cannot be told from a copy"
        return Standing("unknown", note)
    if start is None or file.digest_of(start, start + landmarks.line_count) != pin.digest:
        return Standing("stale", "the lines were edited or deleted")
    if start == landmarks.start:
        return Standing("fresh", "unchanged")
    lines = ranges.show([(start + 1, start + landmarks.line_count)])
    return Standing("fresh", f"moved to {pin.detail['path']}#{lines}")
