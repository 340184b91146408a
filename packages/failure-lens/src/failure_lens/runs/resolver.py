"""`run:RUN_ID/CHECK`: a check's result, cited from the ledger."""

import os
from functools import cache
from pathlib import Path

from failure_lens.diagnostics.report import fit, render
from failure_lens.runs.checkout import Checkout, find_record
from failure_lens.runs.freshness import FreshnessChecker
from receipt_core.citations import Citation, Pin, Standing
from receipt_core.errors import ReceiptError
from receipt_core.git import counterpart

_EXCERPT_BYTES = 300


class RunResolver:
    """`start` is where the writer stands, since the policy may be in a folder below the entry's root."""

    scheme = "run"

    def __init__(self, start: Path) -> None:
        self._start = start

    def pin(self, citation: Citation, root: Path) -> Pin:
        run_id, _, check = citation.target.partition("/")
        if not check or citation.lines:
            raise ReceiptError(f"{citation}: write run:RUN_ID/CHECK, or run:latest/CHECK.")
        checkout = Checkout.around(counterpart(self._start, root))
        record = find_record(*checkout.stored(), run_id, check)
        if record.status == "running":
            raise ReceiptError(f"{citation}: the check is still running.")
        said = render(fit(checkout.store.analysis(record), _EXCERPT_BYTES, as_text=True))
        detail = {
            "run": record.run_id,
            "check": check,
            "folder": Path(os.path.relpath(checkout.root, root)).as_posix(),
        }
        excerpt = f"{check} {record.status}\n{said}".strip()
        return Pin(
            f"run:{record.run_id}/{check}",
            record.setting,
            excerpt,
            detail | {"status": record.status},
        )

    def examine(self, pins: list[Pin], root: Path) -> list[Standing]:
        @cache
        def judge_of(folder: str) -> FreshnessChecker:
            checkout = Checkout.around(root / folder)
            return FreshnessChecker(checkout, checkout.policy())

        return [_standing(pin, judge_of(pin.detail["folder"])) for pin in pins]


def _standing(pin: Pin, judge: FreshnessChecker) -> Standing:
    check, then = pin.detail["check"], f"that run: {pin.detail['status']}"
    now = judge.status(check) if check in judge.policy.checks else None
    present = f"the check now: {now.status}, {now.freshness}" if now else "the check is gone"
    record = next(
        (record for record in judge.history(check) if record.run_id == pin.detail["run"]), None
    )
    if not record:
        return Standing("unknown", f"{then}, and it is no longer stored; {present}")
    freshness, reasons = judge.judge(record)
    return Standing(freshness, "; ".join([then, *reasons[:2], present]))
