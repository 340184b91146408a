"""Results as text."""

from collections.abc import Iterable, Sequence

from receipt_core.text import join_some, markdown, one_line, plural
from scope_receipt.models import Batch, Inventory, Report

_MOST_ROWS = 30
_MOST_NAMES = 8


def inventory_text(inventory: Inventory) -> str:
    lines = [f"Scanned {plural(len(inventory.files), 'file')}."]
    for file in inventory.files:
        size = f"{file.units} {file.unit_name}" if file.unit_name != "none" else ""
        path = file.path if file.path.isprintable() else one_line(file.path)
        lines.append(
            f"{path}\t{file.kind}\t{size}" + (f"\t{one_line(file.issue)}" if file.issue else "")
        )
    left_out = (
        ("Excluded", inventory.excluded),
        ("Skipped", [skipped.path for skipped in inventory.skipped]),
    )
    return "\n".join(
        [
            *lines,
            *(
                f"{label}: {join_some([*map(one_line, paths)], _MOST_NAMES)}"
                for label, paths in left_out
                if paths
            ),
        ]
    )


def batch_text(batch: Batch) -> str:
    parts = [
        f"==> {one_line(part.path)} #{part.start}-{part.end}{' (OCR)' * (part.kind == 'ocr')} <==\n{part.text}"
        for part in batch.parts
    ]
    ending = (
        "[done: nothing more can be emitted; now see the report]"
        if batch.done
        else "[more: run next again]"
    )
    return "".join(part if part.endswith("\n") else f"{part}\n" for part in parts) + ending


def report_markdown(report: Report) -> str:
    """The verdict, then what is missing. It stays short however many files there are."""
    read = f"{report.covered_files:,} of {plural(report.file_count, 'file')} read"
    units = f"{report.covered_units:,} of {report.total_units:,} lines and pages"
    lines = [
        f"{report.status}: {read} ({units})"
        + f", {len(report.waived):,} waived" * bool(report.waived),
        "",
    ]
    blocking = [file for file in report.files if file.blocks]
    rows = sorted(blocking, key=lambda file: not (file.changed or file.issue))
    rows += (
        [file for file in report.files if not file.blocks]
        if report.file_count <= _MOST_ROWS
        else []
    )
    if rows:
        lines += ["| File | Read | State |", "| --- | --- | --- |"]
        for file in rows[:_MOST_ROWS]:
            state = "waived" if file.waived else markdown(file.describe()[:300])
            lines.append(
                f"| {markdown(file.path[-200:])} | {file.visited_units}/{file.units} | {state} |"
            )
        lines += [f"| and {len(rows) - _MOST_ROWS:,} more | | see `--format json` |"] * (
            len(rows) > _MOST_ROWS
        ) + [""]
    lists: Iterable[tuple[str, Sequence[str]]] = (
        ("The source cannot be listed", [report.inventory_error] if report.inventory_error else []),
        ("Added since the scan", report.added_files),
        ("Removed since the scan", report.removed_files),
        ("Waived", [f"{path} ({reason})" for path, reason in report.waived]),
        ("Excluded", report.excluded),
        ("Skipped", [f"{path} ({reason})" for path, reason in report.skipped]),
    )
    lines += [
        f"- {label}: {join_some([markdown(text[:300]) for text in texts], _MOST_NAMES)}"
        for label, texts in lists
        if texts
    ]
    if report.figures_not_inspected:
        lines.append(
            f"- Not inspected: {plural(report.figures_not_inspected, 'logo or small figure')}"
        )
    if report.channels and report.first_read_at and report.last_read_at:
        how = f"as {', '.join(report.kinds)} through {', '.join(report.channels)}".replace(
            "ocr", "OCR"
        )
        lines.append(
            f"- Emitted {how}, from {report.first_read_at[:19]}Z to {report.last_read_at[:19]}Z"
        )
    lines += [f"- Next: {markdown(report.next)}"] if report.next else []
    return "\n".join([*lines, f"- {report.scope}"])
