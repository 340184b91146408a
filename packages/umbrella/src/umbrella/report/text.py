"""A verdict for a terminal, and as Markdown."""

import re

from failure_lens.diagnostics.report import fit, render
from receipt_core.text import markdown, one_line, plural
from umbrella.models import LIMITS, Verdict
from umbrella.service import Assessment

_MOST_FINDINGS = 40
_DIAGNOSTIC_BYTES = 2500  # of each check: a comment on GitHub holds 65,536 characters


def headline(verdict: Verdict) -> str:
    blocking = sum(finding.severity == "block" for finding in verdict.findings)
    counts = [(blocking, "blocking finding"), (len(verdict.findings) - blocking, "warning")]
    return ", ".join(plural(count, noun) for count, noun in counts if count) or "no findings"


def as_text(verdict: Verdict) -> str:
    lines = [
        f"{verdict.verdict.upper()}: {headline(verdict)}"
        + (f" (base {verdict.base[:8]})" if verdict.base else "")
    ]
    for finding in verdict.findings:
        mark = "✗" if finding.severity == "block" else "!"
        lines += [
            f"{mark} {finding.kind}: {one_line(finding.message)}",
            f"  next: {one_line(finding.next)}",
        ]
    return "\n".join([*lines, *(f"✓ {line}" for line in verdict.verified)])


def failures(assessment: Assessment) -> dict[str, str]:
    """The diagnostics of each check that did not pass."""
    checks = assessment.facts.checks
    return {
        c.status.check: render(fit(c.analysis, _DIAGNOSTIC_BYTES, as_text=True))
        for c in checks
        if c.analysis
    }


def as_markdown(assessment: Assessment) -> str:
    verdict = assessment.verdict
    base = f" Compared with `{verdict.base[:8]}`." if verdict.base else ""
    lines = [
        f"## Receipts: {verdict.verdict.upper()}",
        "",
        f"{headline(verdict).capitalize()}.{base}",
        "",
    ]
    if verdict.findings:
        lines += ["| | Finding | Next |", "| --- | --- | --- |"]
        for finding in verdict.findings[:_MOST_FINDINGS]:
            lines.append(
                f"| {finding.severity} | `{finding.kind}` {_quiet(finding.message)} | {_quiet(finding.next)} |"
            )
        more = len(verdict.findings) - _MOST_FINDINGS
        lines += [f"| | and {more:,} more | |"] * (more > 0) + [""]
    lines += [*(f"- ✓ {_quiet(line)}" for line in verdict.verified), ""] if verdict.verified else []
    for check, text in failures(assessment).items():
        fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
        lines += [f"### {_quiet(check)}", "", f"{fence}text", text, fence, ""]
    return "\n".join([*lines, " ".join(LIMITS)])


def _quiet(text: str) -> str:
    """In a comment, `@name` would notify someone."""
    return markdown(text).replace("@", "@\u200b")
