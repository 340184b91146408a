"""A brief for whoever takes over an investigation."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain

from evidence_ledger.models import Entry, Summary, document_time
from evidence_ledger.transfer.export import list_item
from evidence_ledger.views.render import details, spans_projects
from receipt_core.budget import Json, clip
from receipt_core.text import markdown

_TEXT_BYTES = 500
_MAX_IDS = 10  # in one next step


@dataclass(frozen=True)
class Handoff:
    """A session's root cause, facts, dead ends and open questions, and what to do next."""

    summary: Summary
    generated_at: str = field(default_factory=document_time)

    @property
    def next_steps(self) -> list[str]:
        """What is left to do, a sentence each."""
        summary = self.summary
        due = {
            "Check each stale fact again, and supersede it": summary.stale_facts,
            "Confirm or reject each open hypothesis": summary.hypotheses,
            "Answer each open question": summary.unknowns,
        }
        steps = [f"{step}: {_join_ids(entries)}." for step, entries in due.items() if entries]
        if summary.hypotheses:
            steps.append(
                "Conclude once a cited fact backs one hypothesis and its rivals are rejected."
            )
        elif summary.root_causes:
            steps.append("Fix the root cause, if that is not done, and run the checks.")
        return steps or ["Record the facts and the hypotheses that could explain them."]

    def to_dict(self) -> Json:
        """Return the brief as JSON, with the npm program's keys."""
        summary = self.summary
        return {
            "session": summary.session,
            "generatedAt": self.generated_at,
            "status": {
                "factsCount": len(summary.facts),
                "hypothesesCount": len(summary.hypotheses),
                "rejectedCount": len(summary.rejected),
                "unknownsCount": len(summary.unknowns),
                "policyDecisionsCount": len(summary.policy_decisions),
            },
            **summary.marks(),
            "facts": _items(summary.facts),
            "openHypotheses": _items(summary.hypotheses),
            "rejectedHypotheses": _items(summary.rejected),
            "openQuestions": _items(summary.unknowns),
            "policyDecisions": _items(summary.policy_decisions),
            "nextSteps": self.next_steps,
        }

    def to_markdown(self, limit: int | None = None) -> str:
        """Return the brief as Markdown, with at most the latest `limit` entries in a section."""
        summary = self.summary
        sections = {
            "Root cause": summary.root_causes,
            "Stale facts: check before relying on them": summary.stale_facts,
            "Standing facts": summary.other_facts,
            "Open hypotheses": summary.hypotheses,
            "Dead ends": summary.rejected,
            "Open questions": summary.unknowns,
            "Policy decisions": summary.policy_decisions,
        }
        with_project = spans_projects(list(chain.from_iterable(sections.values())))
        lines = [f"# Handoff: {_escape(summary.session or 'all sessions')}"]
        if not summary.root_causes:
            lines += ["", "## Root cause", "", "None concluded."]
        for heading, entries in sections.items():
            if entries:
                lines += ["", f"## {heading}", "", *_section(entries, limit, with_project)]
        lines += ["", "## Next steps", ""]
        lines += [f"- {step}" for step in self.next_steps]
        return "\n".join(lines)


def _items(entries: Sequence[Entry]) -> list[Json]:
    items = []
    for entry in entries:
        item = {"id": entry.id, **list_item(entry)}
        if entry.citations:
            item["citations"] = [cited.to_dict() for cited in entry.citations]
            item["freshness"] = entry.freshness
        items.append(item)
    return items


def _section(entries: Sequence[Entry], limit: int | None, with_project: bool) -> list[str]:
    lines = []
    if limit and len(entries) > limit:
        lines += [f"The latest {limit} of {len(entries):,}. `handoff --limit 0` gives all.", ""]
        entries = entries[-limit:]
    for entry in entries:
        bullet = f"- **#{entry.id}** {_escape(entry.claim)}"
        if entry.source:
            bullet += f" (source: {_escape(entry.source)})"
        lines.append(bullet)
        if entry.reason:
            lines.append(f"  - {_escape(f'rejected: {entry.reason}')}")
        for detail in details(entry, with_project=with_project):
            lines.append(f"  - {_escape(detail)}")
    return lines


def _escape(text: str) -> str:
    """Shorten an entry's text, and keep it from leaving its list item."""
    return markdown(clip(text, _TEXT_BYTES))


def _join_ids(entries: Sequence[Entry]) -> str:
    ids = [f"#{entry.id}" for entry in entries[:_MAX_IDS]]
    if len(entries) > _MAX_IDS:
        ids.append("…")
    return ", ".join(ids)
