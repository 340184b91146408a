"""The MCP tools. None deletes, imports or writes a policy decision."""

from collections.abc import Sequence
from typing import Any, Literal

from evidence_ledger import render
from evidence_ledger.location import default_path
from evidence_ledger.models import Confidence, Entry
from evidence_ledger.service import Ledger
from receipt_core.budget import Json, clip, json_size, largest_fitting, page
from receipt_core.errors import ReceiptError
from receipt_core.mcp import App, Offset

INSTRUCTIONS = (
    "Keep a ledger while you investigate, with one sessionId for each problem. Start with ledger_search or "
    "ledger_handoff. Record what you observe as facts with citations, and guesses as hypotheses. Reject each rival "
    "with a reason, and name a root cause only through ledger_conclude. A stale fact cites something that has "
    "changed: check it again, then supersede it."
)
_SMALLEST_ENTRY = 150  # bytes of JSON
_MARKED = 20  # ids that a summary names before its entries


def register(app: App, service: Ledger) -> None:
    def written(entry: Entry) -> Json:
        return _fit(entry.to_dict(), app.max_bytes)

    def listed(entry: Entry) -> Json:
        return _fit(
            entry.to_dict(), app.max_bytes - 1000
        )  # the rest is for what surrounds the entries

    def text_page(head: Json, key: str, text: str, offset: int) -> Json:
        pieces = [
            line[at : at + 200]
            for line in text.splitlines(keepends=True)
            for at in range(0, len(line), 200)
        ]
        return page(pieces, offset, app.max_bytes, lambda some: head | {key: "".join(some)})

    def ledger_add(
        type: Literal["fact", "hypothesis", "unknown"],
        content: str,
        sessionId: str = "default",
        source: str | None = None,
        cite: list[str] | None = None,
        confidence: Confidence = "medium",
        project: str | None = None,
    ) -> Json:
        """Record an entry. A fact needs source (free text) or cite, which is checked: file:PATH#10-20,
        run:latest/CHECK, read:PATH#10-20. project: your git worktree."""
        ledger = service.in_worktree(project)
        return written(
            ledger.add(
                type,
                content,
                source=source,
                cite=cite or (),
                confidence=confidence,
                session=sessionId,
            )
        )

    def ledger_summary(
        sessionId: str = "default",
        sinceIso: str | None = None,
        contentPrefix: str | None = None,
        id: int | None = None,
        offset: Offset = 0,
    ) -> Json:
        """A session's entries, stale facts first. With id: one truncated entry in full."""
        if id is not None:
            if not (entry := service.get(id)):
                raise ReceiptError(f"There is no entry #{id}.")
            return text_page(
                {"id": id},
                "text",
                render.entry(entry, with_session=True, with_project=True),
                offset,
            )
        summary = service.summary(sessionId, since=sinceIso, prefix=contentPrefix)
        groups = summary.groups()
        head: Json = {"sessionId": _name(sessionId)}
        if stale := len(summary.stale_facts):
            head["warning"] = (
                f"Stale facts: {stale:,}. Check each again, then call ledger_supersede."
            )
        head |= {key: ids[:_MARKED] for key, ids in summary.marks().items()}
        head["counts"] = {key: len(group) for key, group in groups.items()}
        keyed = [(key, entry) for key, group in groups.items() for entry in group]
        keyed.sort(key=lambda pair: not (pair[1].is_stale_fact or pair[1].is_root_cause))

        def wrap(some: Sequence[tuple[str, Entry]]) -> Json:
            return head | {
                "entries": {
                    key: [listed(entry) for of, entry in some if of == key] for key in groups
                }
            }

        return page(keyed, offset, app.max_bytes, wrap)

    def ledger_status(offset: Offset = 0) -> Json:
        """The ledger's size and its sessions."""
        try:
            status, names = service.status(), service.sessions()
        except ReceiptError as error:
            return _fit({"status": "error", "message": str(error)}, app.max_bytes)
        path = "<default>" if service.path == default_path() else clip(str(service.path), 600)
        head = {"status": "ok", "dbPath": path} | status.to_dict()
        return page(
            names, offset, app.max_bytes, lambda some: head | {"sessions": list(map(_name, some))}
        )

    def ledger_reject(id: int, reason: str | None = None) -> Json:
        """Mark an open hypothesis a dead end. Give the reason."""
        return written(service.reject(id, reason))

    def ledger_confirm(
        id: int,
        content: str | None = None,
        source: str | None = None,
        cite: list[str] | None = None,
        project: str | None = None,
    ) -> Json:
        """Make a hypothesis, or an unknown (content: its answer), a fact. Needs source or cite."""
        return written(
            service.in_worktree(project).confirm(
                id, content or None, source=source, cite=cite or ()
            )
        )

    def ledger_supersede(
        id: int,
        content: str,
        source: str | None = None,
        cite: list[str] | None = None,
        project: str | None = None,
    ) -> Json:
        """Replace a wrong or stale entry; it stays as history."""
        return written(
            service.in_worktree(project).supersede(id, content, source=source, cite=cite or ())
        )

    def ledger_conclude(id: int, because: list[int]) -> Json:
        """Name a hypothesis the root cause. Needs a cited fact's id in because, a rival rejected with a reason,
        and no other open hypothesis."""
        return written(service.conclude(id, because))

    def ledger_search(query: str, offset: Offset = 0) -> Json:
        """Find entries that hold every word, in all sessions."""
        # More than can fit, so that `page` knows whether some remain.
        found = service.search(query, offset=offset, limit=app.max_bytes // _SMALLEST_ENTRY + 1)
        result = page(
            found, 0, app.max_bytes - 20, lambda some: {"entries": list(map(listed, some))}
        )
        return result | (
            {"next_offset": offset + result["next_offset"]} if "next_offset" in result else {}
        )

    def ledger_handoff(sessionId: str = "default", offset: Offset = 0) -> Json:
        """A brief for the next agent: root cause, facts, dead ends, open questions."""
        brief = service.handoff(sessionId).to_markdown()
        return text_page({"sessionId": _name(sessionId)}, "markdown", brief, offset)

    app.add(ledger_add, writes=True)
    app.add(ledger_summary)
    app.add(ledger_status)
    app.add(ledger_reject, writes=True)
    app.add(ledger_confirm, writes=True)
    app.add(ledger_supersede, writes=True)
    app.add(ledger_conclude, writes=True)
    app.add(ledger_search)
    app.add(ledger_handoff)


def _name(session: str) -> str:
    return session if json_size(session) <= 300 else session[:48] + "…"


def _fit(data: Json, max_bytes: int) -> Json:
    """Cut the longest texts and lists until the object fits, and mark it as `truncated`."""
    if json_size(data) <= max_bytes:
        return data

    def cut(value: Any, size: int) -> Any:
        if isinstance(value, dict):
            return {key: cut(item, size) for key, item in value.items()}
        if isinstance(value, list):
            return [cut(item, size) for item in value[: size // 40]]
        return (
            clip(value, size + 20) if isinstance(value, str) else value
        )  # types and times stay whole

    marked = data | {"truncated": True}
    fitting: Json = cut(
        marked, largest_fitting(max_bytes, lambda size: json_size(cut(marked, size)) <= max_bytes)
    )
    return fitting
