"""A brief for whoever takes over an investigation."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from evidence_ledger import export, render
from evidence_ledger.models import Entry, Summary, document_time
from receipt_core.budget import Json, clip
from receipt_core.text import markdown

_TEXT_BYTES = 500


@dataclass(frozen=True)
class Handoff:
    summary: Summary
    generated_at: str = field(default_factory=document_time)

    @property
    def next_steps(self) -> list[str]:
        summary = self.summary
        steps = {
            "Check each stale fact again, and supersede it": summary.stale_facts,
            "Confirm or reject each open hypothesis": summary.hypotheses,
            "Answer each open question": summary.unknowns,
        }
        due = [f"{step}: {_ids(entries)}." for step, entries in steps.items() if entries]
        if summary.root_causes and not summary.hypotheses:
            return [*due, "Fix the root cause, if that is not done, and run the checks."]
        if summary.hypotheses:
            return [
                *due,
                "Conclude once a cited fact backs one hypothesis and its rivals are rejected.",
            ]
        return due or ["Record the facts and the hypotheses that could explain them."]

    def to_dict(self) -> Json:
        summary = self.summary
        groups = {
            ("facts", "factsCount"): summary.facts,
            ("openHypotheses", "hypothesesCount"): summary.hypotheses,
            ("rejectedHypotheses", "rejectedCount"): summary.rejected,
            ("openQuestions", "unknownsCount"): summary.unknowns,
            ("policyDecisions", "policyDecisionsCount"): summary.policy_decisions,
        }
        return {
            "session": summary.session,
            "generatedAt": self.generated_at,
            "status": {count: len(entries) for (_, count), entries in groups.items()},
            **summary.marks(),
            **{key: [_item(entry) for entry in entries] for (key, _), entries in groups.items()},
            "nextSteps": self.next_steps,
        }

    def to_markdown(self, limit: int | None = None) -> str:
        """With at most `limit` entries in a section, the latest. An entry's text cannot leave its list item."""
        summary = self.summary
        sections = {
            "Root cause": summary.root_causes,
            "Stale facts: check before relying on them": summary.stale_facts,
            "Standing facts": [
                fact for fact in summary.facts if not (fact.is_stale_fact or fact.is_root_cause)
            ],
            "Open hypotheses": summary.hypotheses,
            "Dead ends": summary.rejected,
            "Open questions": summary.unknowns,
            "Policy decisions": summary.policy_decisions,
        }
        projects = render.spans_projects(
            [entry for entries in sections.values() for entry in entries]
        )
        lines = [f"# Handoff: {_text(summary.session or 'all sessions')}"]
        if not summary.root_causes:
            lines += ["", "## Root cause", "", "None concluded."]
        for heading, entries in sections.items():
            shown = entries[-limit:] if limit else entries
            if shown:
                lines += ["", f"## {heading}", ""]
            if len(shown) < len(entries):
                lines += [
                    f"The latest {len(shown)} of {len(entries):,}. `handoff --limit 0` gives all.",
                    "",
                ]
            for entry in shown:
                lines += _bullet(entry, projects)
        return "\n".join(
            [*lines, "", "## Next steps", "", *(f"- {step}" for step in self.next_steps)]
        )


def _item(entry: Entry) -> Json:
    cited = {
        "citations": [cited.to_dict() for cited in entry.citations],
        "freshness": entry.freshness,
    }
    return {"id": entry.id} | export.brief(entry) | (cited if entry.citations else {})


def _bullet(entry: Entry, with_project: bool) -> list[str]:
    details = render.details(entry, with_project=with_project)
    if entry.reason:
        details.insert(0, f"rejected: {entry.reason}")
    source = f" (source: {_text(entry.source)})" if entry.source else ""
    return [
        f"- **#{entry.id}** {_text(entry.claim)}{source}",
        *(f"  - {_text(detail)}" for detail in details),
    ]


def _text(text: str) -> str:
    return markdown(clip(text, _TEXT_BYTES))


def _ids(entries: Sequence[Entry]) -> str:
    return ", ".join(f"#{entry.id}" for entry in entries[:10]) + (
        ", …" if len(entries) > 10 else ""
    )
