"""The rule that a command's flags and a tool's arguments share: what was accepted still is."""


def breaks(released, present):
    """Compare two maps from a command or tool to its inputs, each described by a small dict."""
    for owner, inputs in released.items():
        if owner not in present:
            yield f"{owner} is gone"
            continue
        for name, before in inputs.items():
            for problem in _input_breaks(before, present[owner].get(name)):
                yield f"{owner}: {name} {problem}"
        for name, now in present[owner].items():
            was_required = inputs.get(name, {}).get("required")
            if now.get("required") and not was_required:
                yield f"{owner}: {name} became required"


def _input_breaks(before, now):
    if now is None:
        yield "is gone"
        return
    for key in ("type", "default", "items"):
        if key in before and before[key] != now.get(key):
            yield f"has another {key}"
    if before.get("repeats") and not now.get("repeats"):
        yield "can no longer be repeated"
    if "enum" in now and not set(before.get("enum", [None])) <= set(now["enum"]):
        yield "accepts fewer values"
