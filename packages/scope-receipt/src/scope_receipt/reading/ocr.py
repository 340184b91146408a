"""Reading pictures within the time that one call has."""

import time

from scope_receipt import formats
from scope_receipt.formats import Unreadable
from scope_receipt.reading.offer import Request
from scope_receipt.storage import positions
from scope_receipt.storage.records import FileProgress

PICTURE_SECONDS = 28.0  # for one picture
START_SECONDS = 6.0  # into a call, after which no further picture is begun


class OcrReader:
    """OCR for one call. It can claim each picture, so that parallel readers take others."""

    def __init__(
        self, request: Request, *, claims: bool = False, start_seconds: float = START_SECONDS
    ) -> None:
        self.is_available = request.contents.settings.ocr and formats.ocr_available()
        self.deferred_unit: int | None = None  # the first picture that was left for a later call
        self._request = request
        self._claims = claims
        self._last_start = time.monotonic() + start_seconds
        self._has_worked = False

    def read(self, document: FileProgress, unit: int) -> str | None:
        """Return the text in a unit's pixels, or None if it cannot be had now."""
        if not self.is_available or unit in document.coverage.failures:
            return None
        contents = self._request.contents
        known = contents.known_ocr(document, unit)
        if known is not None:
            return known
        if self.deferred_unit:
            return None
        is_late = self._has_worked and time.monotonic() > self._last_start
        if is_late or not self._claim(document, unit):
            self.deferred_unit = unit
            return None
        self._has_worked = True
        try:
            return contents.run_ocr(document, unit, PICTURE_SECONDS)
        except Unreadable as error:
            record_failure(self._request, document, unit, error)
            return None

    def _claim(self, document: FileProgress, unit: int) -> bool:
        if not self._claims:
            return True
        request = self._request
        span = document.span("ocr", *positions.pixels_of(unit))
        with request.store.write() as stored:
            return stored.claim(request.token, [span], request.conversation)


def record_failure(request: Request, document: FileProgress, unit: int, cause: Unreadable) -> None:
    """Keep for the report why a unit could not be read. A rescan forgets it."""
    with request.store.write() as stored:
        latest = stored.get(document.id)
        if latest:
            failures = {**latest.coverage.failures, unit: str(cause)}
            stored.save(latest, latest.coverage._replace(failures=failures))
