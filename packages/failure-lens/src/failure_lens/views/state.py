"""The project as it stands, and lines of a log."""

from collections.abc import Sequence

from failure_lens.models import SCHEMA_VERSION, CheckStatus, Evidence, Inspection
from receipt_core.budget import Json, clip, json_size, largest_fitting
from receipt_core.commands import command
from receipt_core.text import join_some, one_line

MAX_EVIDENCE_CHARACTERS = 16_000


def status_text(statuses: Sequence[CheckStatus]) -> str:
    width, lines = max(len(status.check) for status in statuses), []
    for status in statuses:
        standing = (
            "not run" if status.status == "not_run" else f"{status.status}, {status.freshness}"
        )
        run = f"  (run {status.run_id[:8]})" if status.run_id else ""
        lines.append(f"{status.check:<{width}}  {standing}{', flaky' * status.flaky}{run}")
        lines += [
            f"{'':<{width}}  ! {one_line(reason)}" for reason in status.reasons if status.run_id
        ]
    if any(not status.ok and status.status != "running" for status in statuses):
        lines.append(f"Next: {command('failure-lens', 'run', '--execute', '--stale')}")
    return "\n".join(lines)


def inspection_json(
    seen: Inspection, execution_enabled: bool, max_bytes: int | None = None
) -> Json:
    def build(most: int) -> Json:
        checks = [
            check
            | {
                "argv": check["argv"]
                if most == 50
                else [clip(item, 20 * most) for item in check["argv"][:most]]
            }
            | {
                "status": status.status,
                "freshness": status.freshness,
                "reasons": list(status.reasons[:most]),
            }
            | {"run_id": status.run_id, "flaky": status.flaky}
            for check, status in zip(seen.checks, seen.statuses, strict=True)
        ]
        return {
            "schema_version": SCHEMA_VERSION,
            "project": seen.project,
            "execution_enabled": execution_enabled,
            "checks": checks,
            "snapshot_digest": seen.snapshot_digest,
            "snapshot_complete": not seen.omissions,
            "omissions": list(seen.omissions[: min(most, 20)]),
            "baseline_run": seen.baseline_run,
            "changed_files": seen.changed_files and seen.changed_files.to_dict(most),
        }

    return build(
        50
        if max_bytes is None
        else largest_fitting(50, lambda most: json_size(build(most)) <= max_bytes)
    )


def inspection_text(seen: Inspection) -> str:
    lines = [f"Project {one_line(seen.project)}"]
    lines += [
        f"  {c['name']}: {one_line(command(*c['argv']))} (up to {c['timeout_seconds']} s)"
        for c in seen.checks
    ]
    lines += [f"Cannot be read: {one_line(omission)}" for omission in seen.omissions[:20]]
    for kind, paths in vars(seen.changed_files).items() if seen.changed_files else ():
        lines += [f"{kind.title()} since the latest run: {one_line(join_some(paths, 10))}"] * bool(
            paths
        )
    return "\n".join([*lines, status_text(seen.statuses)])


def evidence_json(evidence: Evidence, max_bytes: int | None = None, offset: int = 0) -> Json:
    """`offset` counts characters of the text, as one line can be longer than a whole result."""
    rest = evidence.text[offset:]

    def build(count: int) -> Json:
        is_cut = count < len(rest)
        return {
            "run_id": evidence.run_id,
            "check": evidence.check,
            "start_line": evidence.start_line,
            "text": rest[:count],
            "fragment_truncated": is_cut,
            "log_truncated": evidence.log_truncated,
            "stored_log_lines": evidence.stored_log_lines,
        } | ({"next_offset": offset + count} if is_cut else {"next_line": evidence.next_line})

    most = min(len(rest), MAX_EVIDENCE_CHARACTERS)
    if max_bytes is None or json_size(build(most)) <= max_bytes:
        return build(most)
    return build(largest_fitting(most - 1, lambda count: json_size(build(count)) <= max_bytes))
