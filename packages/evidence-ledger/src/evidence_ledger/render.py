"""Entries as text for a terminal. An entry's own text never starts a line."""

from collections.abc import Sequence

from evidence_ledger.models import Entry, Pruned, Summary
from receipt_core.text import one_line, plural

_ICONS = {"fact": "✓", "hypothesis": "?", "rejected": "✗", "unknown": "~", "policy_decision": "⚖"}
_CONFIDENCE = {"high": "HIGH", "medium": "MED", "low": "LOW"}


def entry(entry: Entry, *, with_session: bool = False, with_project: bool = False) -> str:
    source = f" ({entry.source})" if entry.source else ""
    first = f"  {_ICONS[entry.type]} [#{entry.id}] {entry.content}{source} {_CONFIDENCE[entry.confidence]}"
    below = [f"session {entry.session}"] * with_session + details(entry, with_project=with_project)
    return "\n      ".join(map(one_line, [first, *below]))


def details(entry: Entry, *, with_project: bool = False) -> list[str]:
    """What a reader must know besides the text, a line each and not yet escaped."""
    lines = [f"project {entry.project}"] if with_project and entry.project else []
    if entry.superseded:
        lines.append("SUPERSEDED" + (f" by #{entry.superseded_by}" if entry.superseded_by else ""))
    if entry.conclusion and entry.is_root_cause:
        lines.append(
            f"root cause, because of {', '.join(f'#{fact}' for fact in entry.conclusion.because)}"
        )
    if entry.supersedes:
        lines.append(f"replaces #{entry.supersedes}")
    for revision in entry.history:
        if revision.event == "confirmed" and revision.content != entry.content:
            lines.append(
                f"{'answers' if revision.type == 'unknown' else 'confirms'}: {revision.content}"
            )
    for cited in entry.citations:
        expected = cited.freshness == "stale" and (entry.supports or entry.is_root_cause)
        verdict = (
            ""
            if expected
            else "fresh, "
            if cited.freshness == "fresh"
            else f"{cited.freshness.upper()}, "
        )
        lines.append(f"cites {cited.ref}: {verdict}{cited.note}")
        if cited.excerpt and cited.freshness != "fresh":
            lines.append(f"it said: {cited.excerpt.strip()}")
    if entry.is_standing_fact and not (entry.citations or entry.conclusion):
        lines.append(
            "uncited: a free-text source only" if entry.source else "uncited, and with no source"
        )
    for earlier in entry.repeats:
        where = "" if earlier.session == entry.session else f" in session {earlier.session}"
        reason = f"reason: {earlier.reason}" if earlier.reason else "no reason was given"
        lines.append(f"ALREADY REJECTED as #{earlier.id}{where}: {earlier.claim} ({reason})")
    return lines


def spans_projects(entries: Sequence[Entry]) -> bool:
    """The session `default` serves every project, and then a relative path alone would mislead."""
    return len({entry.origin.repository for entry in entries if entry.origin}) > 1


def listing(entries: Sequence[Entry], next_offset: int | None, *, with_session: bool) -> str:
    projects = spans_projects(entries)
    lines = [entry(each, with_session=with_session, with_project=projects) for each in entries]
    more = (
        [f"There are more: add --offset {next_offset}, or --limit 0 for all."]
        if next_offset
        else []
    )
    return "\n".join(lines + more) or "No entries."


def summary(summary: Summary, limit: int) -> str:
    """With at most `limit` entries in a group, the latest; 0 for all."""
    groups = {
        "STALE FACTS: check again, then supersede": summary.stale_facts,
        "ROOT CAUSE": summary.root_causes,
        "FACTS": [fact for fact in summary.facts if not (fact.is_stale_fact or fact.is_root_cause)],
        "HYPOTHESES": summary.hypotheses,
        "UNKNOWNS": summary.unknowns,
        "REJECTED": summary.rejected,
        "POLICY DECISIONS": summary.policy_decisions,
        "HISTORY": summary.superseded,
    }
    everything = [each for entries in groups.values() for each in entries]
    projects = spans_projects(everything)
    lines = [f"Session {one_line(summary.session)}" if summary.session else "All sessions"]
    for heading, entries in groups.items():
        shown = entries[-limit:]
        if shown:
            cut = (
                ""
                if len(shown) == len(entries)
                else f"; the latest {len(shown)}, and --limit 0 shows all"
            )
            lines += ["", f"{heading} ({len(entries):,}{cut})"]
            lines += [
                entry(each, with_session=not summary.session, with_project=projects)
                for each in shown
            ]
    return "\n".join(lines if everything else [*lines, "No entries."])


def count(entries: int) -> str:
    return f"{entries:,} {'entry' if entries == 1 else 'entries'}"


def pruned(result: Pruned) -> str:
    verb = "Would delete" if result.dry_run else "Deleted"
    spared = result.exempted_policy_decisions
    kept = f" Kept {plural(spared, 'older policy decision')}." if spared else ""
    return f"{verb} {result.deleted:,} of {count(result.scanned)}, created before {result.cutoff} UTC.{kept}"
