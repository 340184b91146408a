"""From a task to an answer. Importing this is cheap: the index and the ranking load on first use."""

from collections.abc import Sequence

from failure_lens.context.models import Context
from failure_lens.diagnostics.models import Diagnostic
from failure_lens.runs.checkout import Checkout
from receipt_core.console import Progress
from receipt_core.errors import ReceiptError

MIN_BUDGET, DEFAULT_BUDGET, MAX_BUDGET = 2000, 12_000, 60_000
MAX_TASK = 20_000


def build(
    checkout: Checkout,
    task: str | None,
    budget_bytes: int,
    diagnostics: Sequence[Diagnostic],
    progress: Progress | None,
    deadline: float | None,
) -> Context:
    """Select the code that a task, a run's diagnostics or both are about.

    Past `deadline`, a value of `time.monotonic()`, indexing goes on in a background thread, and the answer comes from
    the files that are done.
    """
    task = task or ""
    if not MIN_BUDGET <= budget_bytes <= MAX_BUDGET:
        raise ReceiptError(
            f"The budget must be from {MIN_BUDGET} to {MAX_BUDGET} bytes, not {budget_bytes}."
        )
    if len(task) > MAX_TASK:
        raise ReceiptError(
            f"The task has {len(task):,} characters, and the limit is {MAX_TASK:,}. Shorten it."
        )

    from failure_lens.context import answer
    from failure_lens.context.task import read

    query = read(task, diagnostics)
    if not query.terms and not diagnostics:
        problem = (
            "The task has no word to search for"
            if task.strip()
            else "There is no task and no failure to start from"
        )
        raise ReceiptError(f"{problem}. Describe the work, or name a run that failed.")
    return answer.answer(
        checkout.root, checkout.state, checkout.tree(), query, budget_bytes, progress, deadline
    )
