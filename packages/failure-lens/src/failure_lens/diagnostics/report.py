"""An analysis as a report that fits a number of bytes, in JSON and in text."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby

from failure_lens.diagnostics.models import Analysis, Diagnostic, Place
from receipt_core.budget import Json, clip, encode, json_size, largest_fitting
from receipt_core.text import one_line, plural, printable

_LEAST_DETAIL = 90  # bytes of text that a cause keeps before another is dropped
_BYTES_PER_PLACE = 45  # of detail, for each place shown
_SMALLEST_ITEM = 8
_FEW_TESTS, _MOST_TESTS, _MOST_PLACES = 3, 8, 30


def fit(
    analysis: Analysis,
    max_bytes: int | None,
    *,
    offset: int = 0,
    ascii_only: bool = False,
    as_text: bool = False,
) -> Json:
    """The causes from `offset` on, within `max_bytes` of JSON (or of `render`'s text). None gives everything.

    Detail goes first, and `shortened` says so. Then causes go from the end, but one always stays, so that paging
    ends. `diagnostics_omitted` counts those after the last one shown.
    """
    rest = analysis.diagnostics[offset:]
    tail = None if offset else analysis.tail
    if max_bytes is None:
        return _part(analysis, [_item(item, item.text, item.places) for item in rest], 0, tail)
    samples = [(item, _sample(item.places)) for item in rest[: max(1, max_bytes // _SMALLEST_ITEM)]]

    def build(count: int, detail: int) -> Json:
        shown = samples[:count]
        most = max(1, detail // _BYTES_PER_PLACE - 1)
        items = [
            _item(item, clip(item.text, detail), places[:most], 2 * detail)
            for item, places in shown
        ]
        part = _part(analysis, items, len(rest) - len(items), tail and clip(tail, 4 * detail))
        cut = any(new["text"] != old.text for new, (old, _) in zip(items, shown, strict=True))
        return part | ({"shortened": True} if cut or part["tail"] != tail else {})

    def fits(count: int, detail: int) -> bool:
        part = build(count, detail)
        return (
            len(encode(render(part))) if as_text else json_size(part, ascii_only=ascii_only)
        ) <= max_bytes

    count = max(1, largest_fitting(len(samples), lambda count: fits(count, _LEAST_DETAIL)))
    if fits(count, max_bytes):
        return build(count, max_bytes)
    least = _LEAST_DETAIL if fits(count, _LEAST_DETAIL) else 4
    return build(count, least + largest_fitting(max_bytes, lambda more: fits(count, least + more)))


def _sample(places: Sequence[Place]) -> list[Place]:
    """Each line that needs a fix of its own, but only a few of the tests that fail on one line."""
    firsts: dict[tuple[str | None, int | None], Place] = {}
    for place in places:
        firsts.setdefault((place.file, place.line), place)
    chosen = dict.fromkeys(firsts.values())
    if not any(place.test for place in chosen):
        return list(chosen)[:_MOST_PLACES]
    # With no line to go by, the name is all that a reader has.
    wanted = _FEW_TESTS if places[0].line else _MOST_TESTS
    return list(chosen | dict.fromkeys(places[:_MOST_TESTS]))[
        : min(_MOST_TESTS, max(wanted, len(firsts)))
    ]


def _part(analysis: Analysis, items: list[Json], omitted: int, tail: str | None) -> Json:
    return {
        "diagnostics": items,
        "unique_diagnostic_count": len(analysis.diagnostics),
        "diagnostics_omitted": omitted,
        "tail": tail,
        "tests": asdict(analysis.tests) if analysis.tests else None,
    }


def _item(
    item: Diagnostic, text: str, places: Sequence[Place], name_bytes: int | None = None
) -> Json:
    def short(name: str | None) -> str | None:
        return clip(name, name_bytes) if name and name_bytes else name

    shown = [
        _known(file=short(place.file), line=place.line, test=short(place.test)) for place in places
    ]
    return _known(
        line=item.line, text=text, id=item.id, code=item.code, count=item.count, places=shown
    )


def _known(**fields: object) -> Json:
    return {key: value for key, value in fields.items() if value is not None}


def render(part: Json) -> str:
    """The text form of what `fit` gave. It is empty when there is nothing to say."""
    lines = [_cause(item) for item in part["diagnostics"]]
    if part["tail"]:
        lines.append("From the log:\n  " + printable(part["tail"]).replace("\n", "\n  "))
    left_out = (
        [plural(part["diagnostics_omitted"], "more cause")] if part["diagnostics_omitted"] else []
    )
    if left_out := left_out + (["some detail"] if part.get("shortened") else []):
        lines.append(f"Left out: {' and '.join(left_out)}.")
    if tests := part["tests"]:
        counts = [
            f"{tests[kind]} {kind}" for kind in ("failed", "passed", "skipped") if tests[kind]
        ]
        lines.append(f"Tests: {', '.join(counts) or 'none ran'}")
    return "\n".join(lines)


def _cause(item: Json) -> str:
    places, count = item["places"], item["count"]
    spots = []
    for (file, line), same in groupby(places, lambda place: (place.get("file"), place.get("line"))):
        tests = ", ".join(
            place["test"].removeprefix(f"{file}::") for place in same if place.get("test")
        )
        spots.append(" ".join(filter(None, [f"{file}:{line}" if file and line else file, tests])))
    where = ", ".join(filter(None, spots))
    if count > max(1, len(places)):
        where += f" (+{count - len(places)} more)" if places else f"{count} times"
    message = printable(" ".join(filter(None, [item.get("code"), item["text"]]))).replace(
        "\n", "\n  "
    )
    return f"{one_line(where)}: {message}" if where else message


def headline(analysis: Analysis) -> str:
    """Return the one line that best says why a check failed, or "" if nothing does."""
    if analysis.diagnostics:
        return analysis.diagnostics[0].text.partition("\n")[0]
    return " ".join((analysis.tail or "").split("\n")[-2:])
