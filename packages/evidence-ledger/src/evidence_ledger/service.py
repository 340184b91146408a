"""The ledger's use cases. The command line and the MCP server only translate to and from these."""

import copy
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from evidence_ledger import export, retention, rules, similarity
from evidence_ledger.database import MEMORY
from evidence_ledger.evidence import Evidence
from evidence_ledger.handoff import Handoff
from evidence_ledger.location import default_path
from evidence_ledger.models import (
    Confidence,
    Entry,
    EntryType,
    Imported,
    Pruned,
    Status,
    Summary,
    row_time,
)
from evidence_ledger.store import Store, Transaction
from receipt_core.budget import Json
from receipt_core.citations import Resolver
from receipt_core.errors import ReceiptError
from receipt_core.git import in_worktree

_REJECTIONS_COMPARED = 1000  # the latest, so that writing a hypothesis stays quick


class Ledger:
    """A ledger database, seen from one project. Nothing is opened until it is used, and threads may share it.

    `path` defaults to `~/.evidence-ledger/ledger.db`, and may be `":memory:"`. `project` is the root that new entries
    remember; it defaults to the git worktree around the current folder, or else to that folder. A relative `file:`
    path is sought in `cwd`, then in the root. `resolvers` add citation schemes to `file:`.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        project: str | os.PathLike[str] | None = None,
        resolvers: Iterable[Resolver] = (),
        cwd: Path | None = None,
    ) -> None:
        path = default_path() if path is None else Path(os.path.expanduser(path))
        self.path = path if path == MEMORY else path.absolute()
        root = None if project is None else Path(project).absolute()
        self._store = Store(self.path)
        self._evidence = Evidence(root, cwd or root or Path.cwd(), resolvers)

    @property
    def project(self) -> Path:
        return Path(self._evidence.origin.root)

    def in_worktree(self, folder: str | os.PathLike[str] | None) -> "Ledger":
        """The same ledger, seen from another worktree of the project's repository. Other folders are refused."""
        if not folder:
            return self
        root = in_worktree(self.project, os.fspath(folder))
        other = copy.copy(self)
        other._evidence = Evidence(root, self.project / folder, self._evidence.resolvers.values())
        return other

    # Writing. Citations are pinned first, so that no other writer waits on the disk or on a resolver.

    def add(
        self,
        type: EntryType,
        content: str,
        *,
        source: str | None = None,
        cite: Iterable[str] = (),
        confidence: Confidence = "medium",
        session: str = "default",
    ) -> Entry:
        """Record an entry. A fact needs a source or a citation."""
        citations = self._evidence.pin(cite)
        entry = rules.new_entry(
            type, content, source, citations, confidence, session, self._evidence.origin
        )
        with self._store.write() as store:
            entry = store.insert(entry)
            rejected = _rejected_before(store, entry)
        return self._examined(entry, rejected)

    def reject(self, entry_id: int, reason: str | None = None) -> Entry:
        """Mark an open hypothesis as a dead end."""
        with self._store.write() as store:
            entry = store.update(rules.rejected(_existing(store, entry_id), reason))
        return self._examined(entry)

    def confirm(
        self,
        entry_id: int,
        text: str | None = None,
        *,
        source: str | None = None,
        cite: Iterable[str] = (),
    ) -> Entry:
        """Turn an open hypothesis, or an unknown with its answer as `text`, into a fact. It keeps its id."""
        citations, here = self._evidence.pin(cite), self._evidence.origin
        with self._store.write() as store:
            entry = store.update(
                rules.confirmed(_existing(store, entry_id), text, source, citations, here)
            )
        return self._examined(entry)

    def supersede(
        self, entry_id: int, text: str, *, source: str | None = None, cite: Iterable[str] = ()
    ) -> Entry:
        """Replace an entry with a new one of its type. The old one stays as history."""
        citations, here = self._evidence.pin(cite), self._evidence.origin
        with self._store.write() as store:
            old = _existing(store, entry_id)
            new = store.insert(rules.replacement(old, text, source, citations, here))
            store.update(replace(old, superseded=True, superseded_by=new.id, updated_at=row_time()))
            rejected = _rejected_before(store, new)
        return self._examined(new, rejected)

    def conclude(self, entry_id: int, because: Sequence[int]) -> Entry:
        """Name an open or confirmed hypothesis the root cause, or raise `NotEarned` with what is missing."""
        here = self._evidence.origin
        with self._store.write() as store:
            cause = _existing(store, entry_id)
            entry = store.update(
                rules.concluded(cause, because, store.in_session(cause.session), here)
            )
        return self._examined(entry)

    # Reading. Entries come oldest first, and a session of None or "" means every session.

    def get(self, entry_id: int) -> Entry | None:
        with self._store.read() as store:
            entry = store.get(entry_id)
        return entry and self._examined(entry)

    def entries(
        self,
        session: str | None = None,
        *,
        type: str | None = None,
        since: datetime | str | None = None,
        prefix: str | None = None,
        offset: int = 0,
        limit: int | None = None,
    ) -> list[Entry]:
        """`since` is inclusive, and matches nothing if it is no ISO time. `prefix` ignores ASCII case."""
        since = since.isoformat() if isinstance(since, datetime) else since
        for text in (session, type, since, prefix):
            rules.storable(text or "", "filter")
        with self._store.read() as store:
            found = store.entries(session, type, since, prefix, offset, limit)
        return self._evidence.examine(found)

    def summary(
        self,
        session: str = "default",
        *,
        since: datetime | str | None = None,
        prefix: str | None = None,
    ) -> Summary:
        return Summary.of(session, self.entries(session, since=since, prefix=prefix))

    def search(
        self, query: str, *, session: str | None = None, offset: int = 0, limit: int | None = None
    ) -> list[Entry]:
        """The entries whose text, source or earlier text holds every word as a substring, in any letter case."""
        words = set(rules.storable(query, "query", rules.MAX_NAME_BYTES).split())
        if not words:
            raise ReceiptError("The query is empty.")
        with self._store.read() as store:
            found = store.search(
                list(words), session and rules.storable(session, "session's name"), offset, limit
            )
        return self._evidence.examine(found)

    def sessions(self) -> list[str]:
        with self._store.read() as store:
            return store.sessions()

    def status(self) -> Status:
        with self._store.read() as store:
            return store.status()

    def handoff(self, session: str = "default") -> Handoff:
        return Handoff(self.summary(session))

    def unsettled(self) -> list[Entry]:
        """This repository's stale facts and open hypotheses, where no conclusion has closed them."""
        if not self._store.exists():
            return []
        with self._store.read() as store:
            found = store.open_or_cited(self._evidence.origin.repository)
        live = self._evidence.examine(
            [entry for entry in rules.under_investigation(found) if not entry.superseded]
        )
        return [entry for entry in live if entry.is_open or entry.is_stale_fact]

    def project_entries(self) -> list[Entry]:
        """This repository's entries in all sessions. Like `unsettled`, it creates no database."""
        if not self._store.exists():
            return []
        with self._store.read() as store:
            found = store.in_repository(self._evidence.origin.repository)
        return self._evidence.examine(found)

    # Moving and deleting.

    def export(self, session: str = "default") -> Json:
        """The npm program's export, plus all that `import_` needs in order to lose nothing."""
        with self._store.read() as store:
            return export.document(
                session, store.entries(rules.storable(session, "session's name"))
            )

    def import_(
        self, document: object, *, session: str | None = None, here: bool = False
    ) -> Imported:
        """Add what an export holds and the ledger lacks, all or nothing. `here` moves it to this project."""
        from evidence_ledger import importing  # pydantic is slow to load

        entries = importing.read(document, session, self._evidence.origin if here else None)
        with self._store.write() as store:
            return importing.merge(store, entries)

    def clear(self, session: str) -> int:
        """Delete a session, and return how many entries it had."""
        with self._store.write() as store:
            return store.delete_session(rules.storable(session, "session's name"))

    def prune(
        self,
        older_than: timedelta,
        *,
        dry_run: bool = False,
        include_policy_decisions: bool = False,
    ) -> Pruned:
        """Delete the entries of all sessions that were created longer ago than this."""
        cutoff = retention.cutoff(older_than)
        with self._store.read() if dry_run else self._store.write() as store:
            scanned, (older, decisions) = store.status().entry_count, store.count_older(cutoff)
            if not dry_run:
                store.delete_older(cutoff, policy_decisions=include_policy_decisions)
        spared = 0 if include_policy_decisions else decisions
        return Pruned(older - spared, scanned, cutoff, dry_run, spared)

    def _examined(self, entry: Entry, rejected: Sequence[Entry] = ()) -> Entry:
        return self._evidence.examine(
            [replace(entry, repeats=similarity.repeated(entry.content, rejected))]
        )[0]


def _rejected_before(store: Transaction, entry: Entry) -> list[Entry]:
    """The dead ends that a new hypothesis might repeat."""
    if entry.type != "hypothesis" or not entry.origin:
        return []
    return store.latest_rejected(entry.session, entry.origin.repository, _REJECTIONS_COMPARED)


def _existing(store: Transaction, entry_id: int) -> Entry:
    if entry := store.get(entry_id):
        return entry
    raise ReceiptError(f"There is no entry #{entry_id}.")
