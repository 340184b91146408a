"""The report of a run."""

from collections.abc import Callable
from dataclasses import replace

from failure_lens.diagnostics.report import fit, render
from failure_lens.models import SCHEMA_VERSION, Comparison, Result, Run
from receipt_core.budget import Json, clip, encode, json_size, largest_fitting
from receipt_core.commands import command
from receipt_core.errors import ReceiptError
from receipt_core.text import one_line

MAX_BYTES = 6000
LIMITS = (
    "Fresh is not correct: ignored files and external services go unseen. Checks run unsandboxed.",
)

_WHOLE = 1 << 40
_LEAST_SHARE = (
    300  # bytes of diagnostics for each failing check, before other lists are cut further
)
_KINDS = ("new", "resolved", "unchanged")
_ESSENTIAL = ("check", "status", "freshness", "diagnostics", "diagnostics_omitted", "tail")


def as_json(
    run: Run, max_bytes: int | None = MAX_BYTES, offset: int = 0, *, ascii_only: bool = False
) -> Json:
    """None gives everything. `offset` passes over that many causes of each result."""
    return _fitted(
        run,
        max_bytes,
        offset,
        lambda data: json_size(data, ascii_only=ascii_only),
        ascii_only=ascii_only,
    )


def as_text(run: Run, max_bytes: int | None = MAX_BYTES, offset: int = 0) -> str:
    return _text(
        _fitted(run, max_bytes, offset, lambda data: len(encode(_text(data))), as_text=True)
    )


def only(run: Run, check: str | None) -> Run:
    """The run with one check's result alone, or as it is for None."""
    if check is None:
        return run
    if not (results := tuple(result for result in run.results if result.check == check)):
        raise ReceiptError(f"Run {run.run_id} has no check {check!r}.")
    comparison = run.comparison and tuple(item for item in run.comparison if item.check == check)
    return replace(run, results=results, comparison=comparison)


def _fitted(
    run: Run, max_bytes: int | None, offset: int, size: Callable[[Json], int], **measure: bool
) -> Json:
    """Lists of files and reasons shrink before diagnostics do. The failing checks then share what room is left."""

    def build(most: int, share: int | None) -> Json:
        parts = [fit(result.analysis, share, offset=offset, **measure) for result in run.results]
        return _run(run, parts, most, offset)

    if max_bytes is None:
        return build(_WHOLE, None)
    if size(whole := build(50, max_bytes)) < max_bytes:
        return whole
    most = next((most for most in (10, 3, 1) if size(build(most, _LEAST_SHARE)) < max_bytes), 0)
    steps = largest_fitting(
        max_bytes // 50, lambda steps: size(build(most, 50 * steps)) < max_bytes
    )
    data = build(most, max(1, 50 * steps))
    if size(data) >= max_bytes:  # so many checks that not even one cause of each will fit
        for item in data["results"]:
            omitted = len(item["diagnostics"]) + item["diagnostics_omitted"]
            item.update(diagnostics=[], tail=None, diagnostics_omitted=omitted)
    return data


def _run(run: Run, parts: list[Json], most: int, offset: int) -> Json:
    """`most` bounds every list but the diagnostics. At 0, each result keeps only its essential keys."""
    results = [
        _result(result, part, most, offset) for result, part in zip(run.results, parts, strict=True)
    ]
    data = {
        "schema_version": SCHEMA_VERSION,
        "found": run.run_id is not None,
        "run_id": run.run_id,
        "state": run.state,
        "created_at": run.created_at or None,
        "freshness": run.freshness,
        "results": results,
        "comparison": None
        if run.comparison is None
        else [_comparison(item, most) for item in run.comparison],
        "comparison_scope": "Causes are matched by stable id.",
        "changed_files": run.changed_files.to_dict(most),
        "limits": list(LIMITS),
        "project": run.project,
        "executed": run.executed,
    }
    cut = [
        item["check"] for item, part in zip(results, parts, strict=True) if is_cut(part) or not most
    ]
    if cut and run.run_id:
        whole = command(
            "failure-lens", "summary", "--run-id", run.run_id[:8], "--check", cut[0], "--all"
        )
        data["more"] = f"{whole}; over MCP, get_run_summary with check and offset"
    return data | {
        key: list(names) for key in ("not_started", "skipped") if (names := getattr(run, key))
    }


def is_cut(part: Json) -> bool:
    return bool(part["diagnostics_omitted"] or part.get("shortened"))


def _result(result: Result, part: Json, most: int, offset: int) -> Json:
    data = {
        "status": result.status,
        "exit_code": result.exit_code,
        "duration_seconds": result.duration_seconds,
        "log_truncated": result.log_truncated,
        "check": result.check,
        "argv": [clip(item, 30 * most) for item in result.argv[: 3 * most]],
        **part,
        "stored_log_lines": result.stored_log_lines,
        "stored_log_characters": result.stored_log_characters,
        "freshness": result.freshness,
    }
    optional = {
        "reasons": list(result.reasons[:most]),
        "missing_env": list(result.missing_env),
        "next_offset": part["diagnostics_omitted"] and offset + len(part["diagnostics"]),
    }
    return (
        data | {key: value for key, value in optional.items() if value}
        if most
        else {k: data[k] for k in _ESSENTIAL}
    )


def _comparison(item: Comparison, most: int) -> Json:
    texts = {
        kind: sorted(clip(cause.text, 60 * most) for cause in getattr(item, kind))
        for kind in _KINDS
    }
    data = {
        "check": item.check,
        "previous_status": item.previous_status,
        "current_status": item.current_status,
    }
    if not most:
        return data
    shown = {f"{kind}_diagnostics": texts[kind][:most] for kind in _KINDS}
    return (
        data
        | shown
        | {"counts": {kind: len(texts[kind]) for kind in _KINDS}, "complete": item.complete}
    )


def _text(data: Json) -> str:
    lines = []
    for item in data["results"]:
        how = [f"exit {item['exit_code']}"] if item.get("exit_code") else []
        how += [f"{item['duration_seconds']:.1f} s"] if item.get("duration_seconds") else []
        lines.append(
            f"{item['check']}: {item['status']}, {item['freshness']}"
            + f" ({', '.join(how)})" * bool(how)
        )
        lines += [f"  ! {one_line(reason)}" for reason in item.get("reasons", ())]
        lines += (
            [f"  ! not set: {one_line(', '.join(item['missing_env']))}"]
            if "missing_env" in item
            else []
        )
        lines += [f"  {line}" for line in render({"tests": None} | item).split("\n") if line]
    lines += [f"{name}: not started" for name in data.get("not_started", ())]
    lines += [f"{name}: skipped, as it is passed and fresh" for name in data.get("skipped", ())]
    for item in data["comparison"] or ():
        counts = "".join(f", {count} {kind}" for kind, count in item.get("counts", {}).items())
        lines.append(
            f"{item['check']}, compared: {item['previous_status']} → {item['current_status']}{counts}"
        )
        for kind in ("new", "resolved"):
            lines += [
                f"  {kind}: {one_line(text.splitlines()[0])}"
                for text in item.get(f"{kind}_diagnostics", ())
            ]
    if "more" in data:
        lines.append(f"For the rest: {data['more'].partition(';')[0]}")
    if data["run_id"]:
        stored = "" if data["executed"] else f", stored at {data['created_at'][:19]}Z"
        lines.append(f"Run {data['run_id']}: {data['state']}{stored}")
    return "\n".join(lines)
