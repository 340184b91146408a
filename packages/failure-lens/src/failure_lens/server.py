"""The MCP tools. This list is what an agent may do."""

import threading
import time
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Annotated

from pydantic import Field

from failure_lens.context import MAX_BUDGET
from failure_lens.models import Run
from failure_lens.service import FailureLens
from failure_lens.views import run as run_view
from failure_lens.views import state as state_view
from receipt_core import mcp
from receipt_core.budget import Json
from receipt_core.commands import command
from receipt_core.errors import ReceiptError
from receipt_core.mcp import App, Offset, Project, Reply

INSTRUCTIONS = (
    "Checks: run the project's tests, lint and types with run_checks, which reports each cause of failure briefly. "
    "build_context with run_id 'latest' gives the code to fix, and read_evidence the raw log. A pass counts only "
    "while it is fresh: any later edit makes it stale, and inspect_change says so."
)

_POLL_SECONDS = 0.1


class _Job:
    """A run that may outlast the call that began it."""

    def __init__(self, lens: FailureLens, checks: list[str], stale: bool) -> None:
        self.run_id: str | None = None
        self.outcome: Future[Run] = Future()
        self.stop = threading.Event()
        threading.Thread(target=self._work, args=[lens, checks, stale], daemon=True).start()

    def _work(self, lens: FailureLens, checks: list[str], stale: bool) -> None:
        try:
            self.outcome.set_result(
                lens.run(checks, stale=stale, stop=self.stop.is_set, on_check=self._note)
            )
        except Exception as error:
            self.outcome.set_exception(error)

    def _note(self, run_id: str, check: str) -> None:
        self.run_id = run_id

    def wait(self) -> None:
        """Until it ends, the call is cancelled, or the call's time is up."""
        deadline = time.monotonic() + mcp.CALL_SECONDS
        while not self.outcome.done() and time.monotonic() < deadline and not mcp.cancelled():
            wait([self.outcome], _POLL_SECONDS)


def register(app: App, service: FailureLens, *, allow_execution: bool = False) -> None:
    home, limit = service.pinned(), min(app.max_bytes, run_view.MAX_BYTES)
    jobs: dict[Path, list[_Job]] = {}

    def inspect_change(project: Project = None) -> Json:
        """The checks, each with its latest status and whether that is still fresh, and the files changed since."""
        return state_view.inspection_json(
            home.in_worktree(project).inspect(), allow_execution, app.max_bytes
        )

    def run_checks(
        checks: list[str] | None = None, stale: bool = False, project: Project = None
    ) -> Json:
        """Run configured checks (default: all; stale: only those not passed and fresh) and report failures by cause.
        If state is 'running', poll get_run_summary."""
        if not allow_execution:
            advice = command("failure-lens", "run", "--execute")
            raise ReceiptError(
                f"This server was started without --allow-execution. In a shell, run: {advice}"
            )
        lens = home.in_worktree(project)
        job = _Job(lens, checks or [], stale)
        jobs[lens.root] = [
            *(other for other in jobs.get(lens.root, []) if not other.outcome.done()),
            job,
        ]
        job.wait()
        if mcp.cancelled():
            job.stop.set()
        if job.outcome.done():
            return run_view.as_json(job.outcome.result(), limit)
        if job.run_id and (running := lens.summary(job.run_id)):
            return run_view.as_json(running, limit)
        return {"state": "running", "run_id": None, "project": str(lens.root)}

    def get_run_summary(
        run_id: str | None = None,
        compare_to: str | None = None,
        check: str | None = None,
        offset: Offset = 0,
        project: Project = None,
    ) -> Json:
        """A stored run (default: the latest) and its freshness now. It waits a while for one that is still running.
        compare_to names the new and resolved causes; check with offset pages through one check's causes."""
        lens = home.in_worktree(project)
        for job in jobs.get(lens.root, []):
            if run_id in (None, "latest", job.run_id):
                job.wait()
        stored = lens.summary(run_id, compare_to)
        if not stored:
            return {"found": False}
        return run_view.as_json(
            run_view.only(stored, check), app.max_bytes if check else limit, offset
        )

    def read_evidence(
        run_id: str,
        check: str,
        start_line: int = 1,
        max_lines: int = 40,
        offset: Offset = 0,
        project: Project = None,
    ) -> Json:
        """Up to 100 lines of a check's redacted log. A diagnostic's line says where to start."""
        lines = home.in_worktree(project).evidence(run_id, check, start_line, max_lines)
        return state_view.evidence_json(lines, app.max_bytes, offset)

    def build_context(
        task: str | None = None,
        budget_bytes: Annotated[int | None, Field(description="2000 to 60000")] = None,
        run_id: str | None = None,
        project: Project = None,
    ) -> Reply:
        """The source code that a task (any text) or a failed run (run_id, or 'latest') is about, best first."""
        budget = min(app.max_bytes, MAX_BUDGET) if budget_bytes is None else budget_bytes
        deadline = time.monotonic() + mcp.CALL_SECONDS
        found = home.in_worktree(project).context(
            task, budget_bytes=budget, run_id=run_id, deadline=deadline
        )
        return Reply(found.to_dict(), max_bytes=budget)

    def stop_jobs() -> None:
        running = [job for started in jobs.values() for job in started]
        for job in running:
            job.stop.set()
        wait([job.outcome for job in running], 15)

    app.add(inspect_change)
    app.add(run_checks, executes=True)
    app.add(get_run_summary)
    app.add(read_evidence)
    app.add(build_context)
    app.on_close(stop_jobs)
