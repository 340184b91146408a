"""Finding what a name or a call refers to, by names alone. An unclear case gives several units."""

import re
from collections.abc import Iterator, Sequence

from failure_lens.context import sources
from failure_lens.context.index.tables import UnitId, file_of
from failure_lens.context.index.view import Index
from failure_lens.context.words import words

MAX_MEANINGS = 3  # a name with more meanings than this says too little
_MAX_LOOKED_AT = 200  # and one with more than this is not even looked into
_CALL = re.compile(r"(?:(?<!\w)(?P<qualifier>\w+)\.|(?<!\w))(?P<name>\w+)\(")


def definitions(index: Index, name: str, qualifier: str = "") -> list[UnitId]:
    """List the units that define a name: those in the class or module `qualifier`, if any are."""
    found = index.defining(name)
    if qualifier and len(found) > 1:
        found = _inside(index, found, qualifier, name) or found
    if len(found) > _MAX_LOOKED_AT:
        return []
    return found


def members(index: Index, unit: UnitId) -> list[UnitId]:
    """List the methods of the class that starts at this unit."""
    owner = index.unit(unit)
    if not owner.is_declaration:
        return []
    neighbours = index.units_of(file_of(unit))
    return [key for key, other in neighbours.items() if other.symbol.startswith(f"{owner.symbol}.")]


def callees(index: Index, unit: UnitId) -> Iterator[UnitId]:
    """Find the units that a unit calls."""
    caller = index.unit(unit)
    for qualifier, name in dict.fromkeys(_CALL.findall(caller.text)):
        if qualifier in ("self", "cls"):
            qualifier = caller.owner
        if not qualifier and name in caller.defines:
            continue  # its own `def`
        found = _likeliest(index, unit, definitions(index, name, qualifier))
        if len(found) > MAX_MEANINGS:
            continue
        for callee in found:
            yield callee
            for member in members(index, callee):
                if index.unit(member).name == "__init__":
                    yield member


def callers(index: Index, unit: UnitId) -> Iterator[UnitId]:
    """Find the units that call a unit."""
    for name in index.unit(unit).defines[:MAX_MEANINGS]:
        namesakes = index.defining(name)
        call = re.compile(rf"(?<!\w){re.escape(name)}\(")
        for other in index.containing(words(name), _MAX_LOOKED_AT):
            if other in namesakes or not call.search(index.unit(other).text):
                continue
            meant = _likeliest(index, other, namesakes)
            if unit in meant and len(meant) <= MAX_MEANINGS:
                yield other


def _inside(index: Index, units: Sequence[UnitId], qualifier: str, name: str) -> list[UnitId]:
    files_with_class = {file_of(unit) for unit in index.defining(qualifier)}
    inside = []
    for unit in units:
        module = index.file(unit).path.rpartition(".")[0]
        is_member = file_of(unit) in files_with_class and index.unit(unit).symbol.endswith(
            f"{qualifier}.{name}"
        )
        if is_member or qualifier in module.split("/"):
            inside.append(unit)
    return inside


def _likeliest(index: Index, caller: UnitId, candidates: Sequence[UnitId]) -> list[UnitId]:
    """Narrow what a call may mean: to its own file, or else to its language and not to tests."""
    home = index.file(caller)
    local = [unit for unit in candidates if file_of(unit) == home.id]
    if local:
        return [unit for unit in local if unit != caller]
    if len(candidates) > 4 * MAX_MEANINGS:
        return list(candidates)  # too many would be left anyway

    same_language = []
    own_code = []
    for unit in candidates:
        path = index.file(unit).path
        if sources.is_python(path) == sources.is_python(home.path):
            same_language.append(unit)
            if sources.role(path) is sources.Role.CODE:
                own_code.append(unit)
    return own_code or same_language
