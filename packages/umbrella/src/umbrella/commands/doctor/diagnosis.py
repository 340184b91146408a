"""What the doctor found."""

from typing import NamedTuple

from receipt_core.budget import Json
from receipt_core.text import one_line, plural


class Problem(NamedTuple):
    """Something that would make the gate silent or wrong."""

    kind: str
    message: str
    next: str  # a command, or a sentence


class Diagnosis(NamedTuple):
    """A project's problems, and what else is worth knowing about its set-up."""

    problems: list[Problem]
    has_hooks: bool
    sandbox_problem: str | None

    def to_dict(self) -> Json:
        """Return the diagnosis as JSON."""
        problems = [
            {"kind": problem.kind, "message": problem.message, "next": problem.next}
            for problem in self.problems
        ]
        sandbox = {"available": self.sandbox_problem is None, "reason": self.sandbox_problem}
        return {"problems": problems, "project_hooks": self.has_hooks, "sandbox": sandbox}

    def to_text(self) -> str:
        """Show each problem with its fix, and then the notes."""
        lines = [f"Found {plural(len(self.problems), 'problem')}."]
        if not self.problems:
            lines = ["Found no problem."]
        for problem in self.problems:
            lines.append(f"✗ {problem.kind}: {one_line(problem.message)}")
            lines.append(f"  next: {one_line(problem.next)}")
        if not self.has_hooks:
            lines.append("This project registers no hooks. `umbrella init` adds them.")
        if self.sandbox_problem:
            lines.append(f"`sandbox = true` is not available. {one_line(self.sandbox_problem)}")
        else:
            lines.append("`sandbox = true` is available.")
        return "\n".join(lines)
