"""Finding what a name, path, frame or call refers to. It goes by names alone, so an unclear case gives several."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from failure_lens.context import sources
from failure_lens.context.store import Index, file_of
from failure_lens.context.task import Location
from failure_lens.context.words import words

AMBIGUOUS = 3  # a name with more meanings than this says too little
_COMMON = 200  # and one with more than this is not even looked into
_CALL = re.compile(r"(?:(?<!\w)(\w+)\.|(?<!\w))(\w+)\(")
_INSTALLED = re.compile(
    r"(^|/)(site-packages|dist-packages|node_modules|lib/python[\d.]*)/", re.IGNORECASE
)


class Links:
    def __init__(self, index: Index) -> None:
        self._index = index

    @cached_property
    def _by_basename(self) -> dict[str, list[int]]:
        files = defaultdict(list)
        for file in self._index.files.values():
            files[file.path.rpartition("/")[2]].append(file.id)
        return files

    def files(self, path: str) -> list[int]:
        """The files whose paths end most as this one does. It may be partial, or come from another machine."""
        given = [part for part in reversed(path.split("/")) if part not in ("", ".", "..")]
        fits = {}
        for file in self._by_basename.get(given[0], ()) if given else ():
            ours = self._index.files[file].path.split("/")[::-1]
            same = next(
                (at for at, (a, b) in enumerate(zip(given, ours, strict=False)) if a != b), None
            )
            if same is None and not (len(ours) == 1 and _INSTALLED.search(path.rpartition("/")[0])):
                fits[file] = min(len(given), len(ours)), len(given) == len(ours)
            elif same and same > 1:
                fits[file] = same, False
        best = max(fits.values(), default=None)
        return [file for file, fit in fits.items() if fit == best]

    def locate(self, location: Location) -> tuple[int, int | None] | None:
        """The unit of a frame, and its line if that still fits. A name counts first, as lines move between versions."""
        files = self.files(location.path)
        if not location.path and location.function:
            found = self._index.defining(location.function)
            return (found[0], None) if len(found) == 1 else None
        if len(files) != 1:
            return None
        units, line = self._index.units_of(files[0]), location.line or 0
        here = [id_ for id_, unit in units.items() if unit.start <= line <= unit.end]
        if name := location.function:
            named = [id_ for id_, unit in units.items() if name in unit.defines.split()]
            named = [
                id_ for id_ in named if units[id_].symbol.endswith(f"{location.owner}.{name}")
            ] or named
            # A nested function has no unit of its own, and in some languages a test is named by a sentence.
            here = named or [id_ for id_ in (here if line else units) if name in units[id_].text]
        if not here:
            return None
        nearest = min(here, key=lambda id_: max(units[id_].start - line, line - units[id_].end))
        return nearest, line if units[nearest].start <= line <= units[nearest].end else None

    def definitions(self, name: str, qualifier: str = "") -> list[int]:
        """The units that define a name: those in the class or module `qualifier`, if there are any."""
        found = self._index.defining(name)
        if qualifier and len(found) > 1:
            owners = set(self._index.defining(qualifier))
            classes = {file_of(unit) for unit in owners}
            inside = [
                unit
                for unit in found
                if (
                    file_of(unit) in classes
                    and self._index.unit(unit).symbol.endswith(f"{qualifier}.{name}")
                )
                or f"/{qualifier}/" in f"/{self._index.file(unit).path.rpartition('.')[0]}/"
            ]
            found = inside or found
        return found if len(found) <= _COMMON else []

    def members(self, unit: int) -> list[int]:
        """The methods of the class that starts at this unit."""
        owner = self._index.unit(unit)
        if not owner.declaration:
            return []
        units = self._index.units_of(file_of(unit))
        return [id_ for id_, other in units.items() if other.symbol.startswith(f"{owner.symbol}.")]

    def callees(self, unit: int) -> Iterator[int]:
        caller = self._index.unit(unit)
        for qualifier, name in dict.fromkeys(_CALL.findall(caller.text)):
            if qualifier in ("self", "cls"):
                qualifier = caller.symbol.rpartition(".")[0].rpartition(".")[2]
            if not qualifier and name in caller.defines.split():
                continue  # its own `def`
            found = self._nearest(unit, self.definitions(name, qualifier))
            if len(found) <= AMBIGUOUS:
                for callee in found:
                    yield callee
                    yield from (
                        id_
                        for id_ in self.members(callee)
                        if self._index.unit(id_).name == "__init__"
                    )

    def callers(self, unit: int) -> Iterator[int]:
        for name in self._index.unit(unit).defines.split()[:AMBIGUOUS]:
            rivals = self._index.defining(name)
            call = re.compile(rf"(?<!\w){name}\(")
            for other in self._index.containing(words(name), _COMMON):
                if other not in rivals and call.search(self._index.unit(other).text):
                    found = self._nearest(other, rivals)
                    if unit in found and len(found) <= AMBIGUOUS:
                        yield other

    def _nearest(self, caller: int, found: Sequence[int]) -> list[int]:
        """A call is likeliest to mean a definition in its own file, and never one in another language or test."""
        home = self._index.file(caller)
        if local := [unit for unit in found if file_of(unit) == home.id]:
            return [unit for unit in local if unit != caller]
        if len(found) > 4 * AMBIGUOUS:
            return list(found)
        paths = {unit: self._index.file(unit).path for unit in found}
        alike = [
            unit for unit in found if sources.is_python(paths[unit]) == sources.is_python(home.path)
        ]
        return [unit for unit in alike if sources.role(paths[unit]) is sources.Role.CODE] or alike
