"""The public functions and classes of the five packages."""

import dataclasses
import inspect
from importlib import import_module

from evidence_ledger import Ledger
from failure_lens import FailureLens
from scope_receipt import ScopeReceipt
from tests.support import write

PACKAGES = ("receipt_core", "failure_lens", "scope_receipt", "evidence_ledger", "umbrella")
BUILTIN_BASES = (Exception, tuple, str)
BY_POSITION = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD", "VAR_POSITIONAL")


def describe(folder):
    """Map each public name to its parameters, or to None if it is only read."""
    names = {}
    for package in PACKAGES:
        module = import_module(package)
        for name in module.__all__:
            names |= _describe_name(f"{package}.{name}", getattr(module, name))
    for name, value in _returned_values(folder).items():
        for member, parameters in _members(type(value)).items():
            names[f"{name}.{member}"] = parameters
        for attribute in getattr(value, "__dict__", ()):
            if not attribute.startswith("_"):
                names[f"{name}.{attribute}"] = None
    return names


def _returned_values(folder):
    """Return values that public calls hand out, whether or not their types are exported."""
    write(folder, {"docs/a.md": "one\n", "docs/b.md": "two\n", "docs/.git/HEAD": "skipped"})
    scope = ScopeReceipt(folder / "state")
    scope.scan(folder / "docs")
    scope.waive("b.md", "a draft")
    report = scope.report()
    ledger = Ledger(":memory:", project=folder)
    entry = ledger.add("unknown", "why?")
    return {
        "FailureLens": FailureLens(folder),
        "Ledger": ledger,
        "ScopeReceipt": scope,
        "Offer": scope.offer_next(),
        "Scope": scope.scope(),
        "Skipped": report.skipped[0],
        "Waiver": report.waived[0],
        "Origin": entry.origin,
    }


def _describe_name(name, value):
    if inspect.isfunction(value):
        return {name: _parameters(value)}
    if not inspect.isclass(value):
        return {name: None}
    names = {name: _constructor(value)}
    for member, parameters in _members(value).items():
        names[f"{name}.{member}"] = parameters
    return names


def _constructor(cls):
    is_protocol = getattr(cls, "_is_protocol", False)
    for method in (cls.__init__, cls.__new__):
        if inspect.isfunction(method) and not is_protocol:
            return _parameters(method)[1:]
    return None


def _members(cls):
    members = {}
    if dataclasses.is_dataclass(cls):
        members = dict.fromkeys(field.name for field in dataclasses.fields(cls))
    for position, field in enumerate(getattr(cls, "_fields", ())):
        members[f"{field} is item {position} of {len(cls._fields)}"] = None  # callers may unpack it
    for name in dir(cls):
        if name.startswith("_") or any(hasattr(builtin, name) for builtin in BUILTIN_BASES):
            continue
        value = getattr(cls, name)
        members[name] = _parameters(value) if inspect.isroutine(value) else None
    return members


def _parameters(function):
    """Return `[name, kind]` for a required parameter, and `[name, kind, default]` for another."""
    described = []
    for parameter in inspect.signature(function).parameters.values():
        row = [parameter.name, parameter.kind.name]
        if parameter.kind.name.startswith("VAR_"):
            row.append("...")
        elif parameter.default is not parameter.empty:
            is_plain = isinstance(parameter.default, str | int | float | tuple | None)
            row.append(repr(parameter.default) if is_plain else "...")
        described.append(row)
    return described


def breaks(released, present):
    for name, parameters in released.items():
        if name not in present:
            yield f"{name} is gone"
        elif parameters is not None:
            for problem in _call_breaks(parameters, present[name] or []):
                yield f"{name}: {problem}"


def _call_breaks(released, present):
    positions = {name: position for position, (name, *_) in enumerate(present)}
    for position, (name, kind, *default) in enumerate(released):
        if name not in positions:
            yield f"{name} is gone"
            continue
        _, kind_now, *default_now = present[positions[name]]
        if kind_now not in (kind, "POSITIONAL_OR_KEYWORD"):
            yield f"{name} became {kind_now}"
        if kind in BY_POSITION and positions[name] != position:
            yield f"{name} moved"
        if default and default_now != default:
            yield f"the default of {name} changed"
    known = {name for name, *_ in released}
    for name, _, *default in present:
        if name not in known and not default:
            yield f"{name} is new and required"
