"""Ages, for pruning."""

import re
from datetime import UTC, datetime, timedelta

from evidence_ledger.models import row_time
from receipt_core.errors import ReceiptError

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def parse_duration(text: str) -> timedelta:
    """Read an age such as `90s`, `15m`, `12h` or `30d`."""
    match = re.fullmatch("([0-9]+)([smhd])", text.strip())
    if not match:
        raise ReceiptError(
            f"{text!r} is not a duration. Write a whole number and s, m, h or d, such as 30d."
        )
    number, unit = match.groups()
    try:
        return timedelta(seconds=int(number) * _SECONDS[unit])
    except (OverflowError, ValueError):
        raise ReceiptError(f"The duration {text} is too long.") from None


def cutoff(age: timedelta) -> str:
    """Return the time before which an entry is older than `age`."""
    if age < timedelta(0):
        raise ReceiptError("An age cannot be negative.")
    try:
        return row_time(datetime.now(UTC) - age)
    except OverflowError:
        raise ReceiptError(f"The duration of {age.days:,} days is too long.") from None
