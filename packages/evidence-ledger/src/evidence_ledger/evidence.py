"""Pinning citations in the project at hand, and examining them later from anywhere."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from evidence_ledger.citations.file_resolver import FileResolver
from evidence_ledger.models import Cited, Entry, Origin
from receipt_core.citations import Citation, Pin, Resolver, Standing
from receipt_core.errors import ReceiptError
from receipt_core.git import find_repository

MAX_CITATIONS = 50  # of one entry


def origin_of(root: Path) -> Origin:
    root = root.resolve()
    if repository := find_repository(root):
        return Origin(
            str(root),
            str(repository.common),
            str(repository.main / root.relative_to(repository.top)),
        )
    return Origin(str(root), str(root), str(root))


class Evidence:
    """`project` is None for the repository around `cwd`. Relative paths start at `cwd`, if that is in the project."""

    def __init__(self, project: Path | None, cwd: Path, resolvers: Iterable[Resolver]) -> None:
        self._project = project
        self._cwd = cwd
        self.resolvers = {resolver.scheme: resolver for resolver in (FileResolver(), *resolvers)}

    @cached_property
    def origin(self) -> Origin:
        if self._project is None:
            repository = find_repository(self._cwd)
            return origin_of(repository.top if repository else self._cwd)
        if not self._project.is_dir():
            raise ReceiptError(f"There is no project folder {self._project}.")
        return origin_of(self._project)

    def pin(self, refs: Iterable[str]) -> tuple[Cited, ...]:
        """Check every citation, and refuse all if one points at nothing."""
        wanted = dict.fromkeys([refs] if isinstance(refs, str) else refs)
        if len(wanted) > MAX_CITATIONS:
            raise ReceiptError(f"An entry can have at most {MAX_CITATIONS} citations.")
        pinned = (self._pin(Citation.parse(ref)) for ref in wanted)
        return tuple({(cited.ref, cited.origin): cited for cited in pinned}.values())

    def _pin(self, citation: Citation) -> Cited:
        if citation.scheme not in self.resolvers:
            known = ", ".join(f"{scheme}:" for scheme in self.resolvers)
            raise ReceiptError(
                f"{citation} cannot be checked here, only {known} citations. "
                "`umbrella ledger` and `umbrella serve` also take run: and read:."
            )
        origin = self.origin
        if citation.scheme == "file":
            citation, origin = self._locate(citation)
        return Cited(self.resolvers[citation.scheme].pin(citation, Path(origin.root)), origin)

    def _locate(self, citation: Citation) -> tuple[Citation, Origin]:
        """Find a path as typed in the current folder, or else as listings show it: from the project's root."""
        root, cwd = Path(self.origin.root), self._cwd.resolve()
        folders = (cwd, root) if cwd.is_relative_to(root) else (root,)
        names = (citation.target, citation.target.replace("\\", "/"))
        path = next(
            (p for name in names for folder in folders if os.path.lexists(p := folder / name)), None
        )
        if path is None:
            return citation, self.origin
        citation = citation._replace(target=str(path))
        ours, theirs = find_repository(root), find_repository(path.parent)
        if ours and theirs and ours.common == theirs.common and ours.top != theirs.top:
            return citation, origin_of(
                theirs.top
            )  # an absolute path, from an agent that works in another worktree
        return citation, self.origin

    def examine(self, entries: Sequence[Entry]) -> list[Entry]:
        """The same entries, with how each citation stands now."""
        batches: dict[tuple[str, Origin], list[Cited]] = defaultdict(list)
        for entry in entries:
            for cited in entry.citations:
                batches[cited.ref.partition(":")[0], cited.origin].append(cited)
        standings: dict[int, Standing] = {}
        for (scheme, origin), batch in batches.items():
            found = self._examine(scheme, origin, [cited.pin for cited in batch])
            standings.update(zip(map(id, batch), found, strict=True))

        def examined(entry: Entry, cited: Cited) -> Cited:
            freshness, note = standings[id(cited)]
            if freshness == "stale" and (entry.supports or entry.is_root_cause):
                note = f"changed since, as a fix would: {note}"
            return replace(cited, freshness=freshness, note=note)

        return [
            replace(e, citations=tuple(examined(e, c) for c in e.citations)) if e.citations else e
            for e in entries
        ]

    def _examine(self, scheme: str, origin: Origin, pins: list[Pin]) -> list[Standing]:
        try:
            if scheme not in self.resolvers:
                raise ReceiptError(
                    f"{scheme}: citations cannot be checked here; `umbrella ledger` checks them"
                )
            root = _present_root(origin)
            standings = self.resolvers[scheme].examine(pins, root)
        except (ReceiptError, OSError) as error:
            return [Standing("unknown", str(error))] * len(pins)
        except (
            LookupError,
            TypeError,
            ValueError,
        ):  # an import can bring a pin that no resolver of ours wrote
            if len(pins) == 1:
                return [Standing("unknown", "the stored citation is damaged")]
            return [standing for pin in pins for standing in self._examine(scheme, origin, [pin])]
        where = "" if root == Path(origin.root) else f" (in {root}, as the worktree is gone)"
        return [Standing(freshness, note + where) for freshness, note in standings]


def _present_root(origin: Origin) -> Path:
    """A worktree that was removed can leave its folder behind, so the folder must still be what it was."""
    root, main = Path(origin.root), Path(origin.main)
    if root != main and root.is_dir() and origin_of(root).main == origin.main:
        return root
    if main.is_dir():
        return main
    raise ReceiptError(f"the project's folder, {root}, is gone")
