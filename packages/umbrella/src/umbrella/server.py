"""One MCP server with the tools of all three components, and the verdict."""

from collections.abc import Collection

from evidence_ledger import server as ledger_server
from failure_lens import FailureLens
from failure_lens import server as lens_server
from receipt_core import mcp
from receipt_core.budget import Json, page
from receipt_core.git import in_worktree
from scope_receipt import ScopeReceipt
from scope_receipt import server as scope_server
from umbrella.project import compose
from umbrella.project.root import Project
from umbrella.service import verify

_INSTRUCTIONS = (
    "Receipts makes your claims checkable. Before you say that work is done, call verify_work and clear what blocks; "
    "if you cannot, tell the user what is unverified. Never weaken a check, skip a test or edit the policy to pass. "
    "In a git worktree, pass its path as project."
)


def build(
    project: Project, only: Collection[str], allow_execution: bool, max_bytes: int
) -> mcp.App:
    parts = {"lens": lens_server, "scope": scope_server, "ledger": ledger_server}
    instructions = [
        _INSTRUCTIONS,
        *(module.INSTRUCTIONS for name, module in parts.items() if name in only),
    ]
    app = mcp.App("receipts", "\n\n".join(instructions), max_bytes)
    if "lens" in only:
        lens_server.register(app, FailureLens(project.root), allow_execution=allow_execution)
    if "scope" in only:
        scope_server.register(app, ScopeReceipt(project.current_scope_state()))
    if "ledger" in only:
        ledger_server.register(app, compose.ledger(project))
    home = project.start

    def verify_work(project: mcp.Project = None, offset: mcp.Offset = 0) -> Json:
        """Whether the receipts back 'I am done': pass or fail, with each finding and the command that clears it.
        It runs no check."""
        data = verify(in_worktree(home, project)).to_dict()
        return page(
            data["findings"], offset, app.max_bytes, lambda some: data | {"findings": list(some)}
        )

    app.add(verify_work)
    return app
