"""Updating the index, searching it, and saying how much of the tree the answer covers."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from failure_lens.context import indexer, sources
from failure_lens.context.models import Context, Coverage
from failure_lens.context.pack import pack
from failure_lens.context.rank import rank
from failure_lens.context.store import Index, Store, is_damage
from failure_lens.context.task import Query
from receipt_core.budget import clip
from receipt_core.console import Progress
from receipt_core.errors import ReceiptError
from receipt_core.text import plural

if TYPE_CHECKING:
    from receipt_core.tree import Snapshot

_SCOPE = "Chosen by words and names: relevant code may be missing."


def answer(
    root: Path,
    state: Path,
    snapshot: "Snapshot",
    query: Query,
    budget: int,
    progress: Progress | None,
    deadline: float | None,
) -> Context:
    store, wanted = Store(state), indexer.versions(snapshot.files)

    def select(index: Index, *, finished: bool) -> Context:
        hits, matches = rank(index, query)
        coverage, limits = _coverage(index, wanted, matches, finished=finished)
        empty = Context(str(root), budget, snapshot.digest, (), coverage, limits)
        # With fragments, `serialized_bytes` may be two digits longer.
        room = budget - empty.to_dict()["serialized_bytes"] - 2
        if room < 0:
            raise ReceiptError(
                f"A budget of {budget} bytes cannot hold even the project's path. Raise it."
            )
        fragments = tuple(pack(index, hits, query.terms, room))
        return replace(
            empty,
            fragments=fragments,
            coverage=replace(coverage, omitted_matches=matches - len(fragments)),
        )

    def attempt() -> Context:
        with store.read(wanted) as index:
            if indexer.is_current(index, wanted):
                return select(index, finished=True)
        finished = indexer.update(store, root, wanted, progress, deadline)
        with store.read(wanted) as index:
            return select(index, finished=finished)

    try:
        return attempt()
    except ReceiptError as error:
        if not is_damage(error):
            raise
    store.discard()
    return attempt()


def _coverage(
    index: Index, wanted: Mapping[str, str], matches: int, *, finished: bool
) -> tuple[Coverage, tuple[str, ...]]:
    files = index.files.values()
    absent = sorted(wanted.keys() - {file.path for file in files})
    skipped = sorted((file.path, file.skipped) for file in files if file.skipped)
    if finished:
        skipped += [(path, "a link, unreadable or changing") for path in absent]
    pending = 0 if finished else len(absent)
    limits = [_SCOPE]
    if pending:
        limits.append(
            f"Indexing goes on in the background, with {plural(pending, 'file')} to go. Ask again for the rest."
        )
    if skipped:
        path, reason = skipped[0]
        more = f" and {len(skipped) - 1:,} more" if len(skipped) > 1 else ""
        limits.append(f"Not searched: {clip(path, 100)} ({reason}){more}.")
    coverage = Coverage(
        python_files_seen=sum(map(sources.is_python, wanted)),
        symbols_indexed=index.size,
        matching_symbols=matches,
        omitted_matches=matches,
        index_complete=not skipped and not pending,
        skipped_count=len(skipped),
        files_indexed=sum(not file.skipped for file in files),
        files_pending=pending,
    )
    return coverage, tuple(limits)
