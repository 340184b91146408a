"""What the ledger holds, and what it answers."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from receipt_core.budget import Json
from receipt_core.citations import Pin
from receipt_core.freshness import Freshness, worst

EntryType = Literal["fact", "hypothesis", "rejected", "unknown", "policy_decision"]
Confidence = Literal["high", "medium", "low"]

REJECTION_MARK = " [rejected: "  # the npm program keeps the reason in the text, and so do we


def row_time(moment: datetime | None = None) -> str:
    """`YYYY-MM-DD HH:MM:SS` in UTC, as in the table."""
    return (moment or datetime.now(UTC)).replace(tzinfo=None).isoformat(" ", "seconds")


def document_time() -> str:
    """`YYYY-MM-DDTHH:MM:SS.mmmZ`, as in exports and handoffs."""
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Origin(NamedTuple):
    """The project in which something was written."""

    root: str
    repository: str  # the git folder that its worktrees share; outside git, the root again
    main: str  # where the root is in the main worktree


@dataclass(frozen=True)
class Cited:
    """A citation, and how it stood when the entry was read."""

    pin: Pin = field(repr=False)
    origin: Origin = field(repr=False)
    freshness: Freshness = "unknown"
    note: str = "not examined"

    @property
    def ref(self) -> str:
        return self.pin.ref

    @property
    def excerpt(self) -> str | None:
        """What it said when it was cited."""
        return self.pin.excerpt

    def to_dict(self) -> Json:
        said = f"; it said: {self.excerpt}" if self.excerpt and self.freshness != "fresh" else ""
        return {
            "ref": self.ref,
            "freshness": self.freshness,
            "note": self.note + said,
            "excerpt": self.excerpt,
        }


@dataclass(frozen=True)
class Revision:
    """What an entry was until `event` changed it in place."""

    event: Literal["confirmed", "rejected", "concluded"]
    at: str
    type: EntryType
    content: str
    source: str | None
    refs: tuple[str, ...]

    def to_dict(self) -> Json:
        return asdict(self) | {"refs": list(self.refs)}


@dataclass(frozen=True)
class Conclusion:
    at: str
    because: tuple[int, ...]
    through: int  # the last entry of the investigation that it closed

    def to_dict(self) -> Json:
        return {"at": self.at, "because": list(self.because), "through": self.through}


@dataclass(frozen=True, kw_only=True)
class Entry:
    id: int
    type: EntryType
    content: str
    source: str | None
    confidence: Confidence
    session: str
    created_at: str
    updated_at: str
    origin: Origin | None = field(default=None, repr=False)  # the npm program records none
    citations: tuple[Cited, ...] = ()
    history: tuple[Revision, ...] = ()  # oldest first
    superseded: bool = False
    superseded_by: int | None = (
        None  # the entry that replaced it, which may have been deleted since
    )
    supersedes: int | None = None
    conclusion: Conclusion | None = None
    supports: tuple[int, ...] = ()  # the root causes that rest on this fact
    repeats: tuple[
        "Entry", ...
    ] = ()  # on a hypothesis just written: the rejected ones that it resembles

    @property
    def project(self) -> str | None:
        return self.origin.root if self.origin else None

    @property
    def freshness(self) -> Freshness | None:
        return worst(cited.freshness for cited in self.citations)

    @property
    def is_open(self) -> bool:
        """Whether this is a hypothesis that nobody has settled."""
        return self.type == "hypothesis" and not self.superseded

    @property
    def is_standing_fact(self) -> bool:
        return self.type == "fact" and not self.superseded

    @property
    def is_root_cause(self) -> bool:
        return self.is_standing_fact and self.conclusion is not None

    @property
    def is_stale_fact(self) -> bool:
        """Whether to raise the alarm. A fix changes the code that its root cause cites, so that is no alarm."""
        return (
            self.is_standing_fact
            and self.freshness == "stale"
            and not (self.supports or self.conclusion)
        )

    @property
    def claim(self) -> str:
        """The text without the reason for its rejection."""
        if self.type != "rejected":
            return self.content
        if self.history and self.history[-1].event == "rejected":
            return self.history[-1].content
        return self.content.partition(REJECTION_MARK)[0]

    @property
    def reason(self) -> str | None:
        """Why it was rejected."""
        reasons = self.content[len(self.claim) :].split(REJECTION_MARK)[1:]
        return (
            "; ".join(filter(str.strip, (reason.removesuffix("]") for reason in reasons))) or None
        )

    def to_dict(self) -> Json:
        optional = {
            "project": self.project,
            "reason": self.reason,
            "history": [revision.to_dict() for revision in self.history],
            "superseded": self.superseded,
            "supersededBy": self.superseded_by,
            "supersedes": self.supersedes,
            "rootCause": self.is_root_cause,
            "conclusion": self.conclusion and self.conclusion.to_dict(),
            "supports": list(self.supports),
            "repeats": [
                {"id": e.id, "content": e.claim, "reason": e.reason, "session": e.session}
                for e in self.repeats
            ],
        }
        return {
            "id": self.id,
            "type": self.type,
            "content": self.content,
            "source": self.source,
            "confidence": self.confidence,
            "session": self.session,
            "createdAt": self.created_at,
            "updatedAt": self.updated_at,
            "citations": [cited.to_dict() for cited in self.citations],
            "freshness": self.freshness,
        } | {key: value for key, value in optional.items() if value}


@dataclass(frozen=True)
class Summary:
    """A session's entries by type. Those that were superseded stand apart."""

    session: str
    facts: tuple[Entry, ...]
    hypotheses: tuple[Entry, ...]
    rejected: tuple[Entry, ...]
    unknowns: tuple[Entry, ...]
    policy_decisions: tuple[Entry, ...]
    superseded: tuple[Entry, ...]

    @classmethod
    def of(cls, session: str, entries: Iterable[Entry]) -> "Summary":
        order = ("fact", "hypothesis", "rejected", "unknown", "policy_decision", "superseded")
        groups: dict[str, list[Entry]] = {name: [] for name in order}
        for entry in entries:
            groups["superseded" if entry.superseded else entry.type].append(entry)
        return cls(session, *map(tuple, groups.values()))

    @property
    def stale_facts(self) -> tuple[Entry, ...]:
        return tuple(fact for fact in self.facts if fact.is_stale_fact)

    @property
    def root_causes(self) -> tuple[Entry, ...]:
        return tuple(fact for fact in self.facts if fact.is_root_cause)

    def groups(self) -> dict[str, tuple[Entry, ...]]:
        """Keyed as in JSON."""
        return {
            "facts": self.facts,
            "hypotheses": self.hypotheses,
            "rejected": self.rejected,
            "unknowns": self.unknowns,
            "policyDecisions": self.policy_decisions,
        } | ({"superseded": self.superseded} if self.superseded else {})

    def marks(self) -> dict[str, list[int]]:
        """The ids of the facts that must not be missed, keyed as in JSON."""
        marked = {"staleFacts": self.stale_facts, "rootCauses": self.root_causes}
        return {key: [fact.id for fact in facts] for key, facts in marked.items() if facts}

    def to_dict(self) -> Json:
        return self.marks() | {
            key: [entry.to_dict() for entry in group] for key, group in self.groups().items()
        }


@dataclass(frozen=True)
class Status:
    entry_count: int
    last_write_at: str | None

    def to_dict(self) -> Json:
        return {"entryCount": self.entry_count, "lastWriteAt": self.last_write_at}


@dataclass(frozen=True)
class Pruned:
    deleted: int  # on a dry run, how many would be
    scanned: int
    cutoff: str
    dry_run: bool
    exempted_policy_decisions: int

    def to_dict(self) -> Json:
        return {
            "deleted": self.deleted,
            "scanned": self.scanned,
            "cutoff": self.cutoff,
            "dryRun": self.dry_run,
            "exemptedPolicyDecisions": self.exempted_policy_decisions,
        }


@dataclass(frozen=True)
class Imported:
    imported: int
    skipped: int  # the ledger held them already

    def to_dict(self) -> Json:
        return asdict(self)
