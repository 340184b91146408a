"""The command line."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperCommand

from evidence_ledger import render
from evidence_ledger.location import configured_path
from evidence_ledger.models import Confidence, Entry
from evidence_ledger.retention import parse_duration
from evidence_ledger.service import Ledger
from receipt_core import cli, console
from receipt_core.budget import MAX_RESULT_BYTES, to_json
from receipt_core.citations import Resolver
from receipt_core.cli import FormatOption, MaxBytesOption, VersionOption
from receipt_core.errors import ReceiptError
from receipt_core.text import one_line

_PAGE = 100  # entries in a listing, as text

app = cli.make_app(
    "Keep facts, hypotheses and dead ends, with citations that go stale when the code changes."
)


def _entry_id(text: str) -> int:
    if not re.fullmatch("#?[0-9]{1,18}", text):
        raise ReceiptError(f"{text!r} is not an entry's id. An id is a whole number, such as 6.")
    return int(text.removeprefix("#"))


Text = Annotated[
    str,
    typer.Argument(help="One statement, in quotes. Put -- before text that starts with a dash."),
]
Id = Annotated[str, typer.Argument(metavar="ID", help="The entry's number.")]
Source = Annotated[
    str | None, typer.Option("--source", "-s", help="Where this comes from, as free text.")
]
Cite = Annotated[
    list[str] | None,
    typer.Option(
        metavar="REF",
        help="Evidence that is checked now and on every read: file:PATH[#10-20], and under umbrella also "
        "run:RUN_ID/CHECK and read:PATH[#10-20]. Repeatable.",
    ),
]
Sure = Annotated[Confidence, typer.Option("--confidence", "-c", help="How sure you are.")]
Session = Annotated[str, typer.Option(metavar="NAME", help="The investigation.")]
AnySession = Annotated[str, typer.Option(metavar="NAME", help='The investigation, or "" for all.')]
Offset = Annotated[int, typer.Option(min=0, help="Skip this many entries.")]
Limit = Annotated[
    int | None,
    typer.Option(min=0, help=f"The most entries; 0 for all. Default: {_PAGE}, in JSON all."),
]
GroupLimit = Annotated[
    int, typer.Option(min=0, help="The most entries under a heading; 0 for all. JSON is whole.")
]
AsJson = Annotated[bool, typer.Option("--json", help="The same as --format json.")]


@app.callback()
def _open(
    context: typer.Context,
    db: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="The database. Default: $EVIDENCE_LEDGER_DB or ~/.evidence-ledger/ledger.db.",
        ),
    ] = None,
    version: VersionOption = False,
) -> None:
    context.obj = (context.obj or Ledger)(db or configured_path())


def _ledger(context: typer.Context) -> Ledger:
    ledger: Ledger = context.obj
    return ledger


def _print(entry: Entry, form: cli.Format | None) -> None:
    cli.report(cli.choose(form), entry.to_dict(), lambda: render.entry(entry))


@app.command()
def fact(
    context: typer.Context,
    text: Text,
    source: Source = None,
    cite: Cite = None,
    confidence: Sure = "high",
    session: Session = "default",
    form: FormatOption = None,
) -> None:
    """Record something observed. It needs --source or --cite."""
    ledger = _ledger(context)
    _print(
        ledger.add(
            "fact", text, source=source, cite=cite or (), confidence=confidence, session=session
        ),
        form,
    )


@app.command("hyp", hidden=True)
@app.command()
def hypothesis(
    context: typer.Context,
    text: Text,
    source: Source = None,
    cite: Cite = None,
    confidence: Sure = "medium",
    session: Session = "default",
    form: FormatOption = None,
) -> None:
    """Record a possible explanation (alias: hyp). You are told if one like it was rejected before."""
    ledger = _ledger(context)
    _print(
        ledger.add(
            "hypothesis",
            text,
            source=source,
            cite=cite or (),
            confidence=confidence,
            session=session,
        ),
        form,
    )


@app.command()
def unknown(
    context: typer.Context,
    text: Text,
    source: Source = None,
    cite: Cite = None,
    session: Session = "default",
    form: FormatOption = None,
) -> None:
    """Record an open question."""
    ledger = _ledger(context)
    _print(
        ledger.add(
            "unknown", text, source=source, cite=cite or (), confidence="low", session=session
        ),
        form,
    )


@app.command()
def reject(
    context: typer.Context,
    entry: Id,
    reason: Annotated[
        str | None, typer.Option("--reason", "-r", help="What ruled it out. conclude needs one.")
    ] = None,
    form: FormatOption = None,
) -> None:
    """Mark an open hypothesis as a dead end."""
    _print(_ledger(context).reject(_entry_id(entry), reason), form)


@app.command()
def confirm(
    context: typer.Context,
    entry: Id,
    text: Annotated[
        str | None, typer.Argument(help="An unknown's answer, or new words for a hypothesis.")
    ] = None,
    source: Source = None,
    cite: Cite = None,
    form: FormatOption = None,
) -> None:
    """Turn an open hypothesis or an unknown into a fact. It needs --source or --cite."""
    _print(_ledger(context).confirm(_entry_id(entry), text, source=source, cite=cite or ()), form)


@app.command()
def supersede(
    context: typer.Context,
    entry: Id,
    text: Text,
    source: Source = None,
    cite: Cite = None,
    form: FormatOption = None,
) -> None:
    """Replace an entry, and keep the old one as history."""
    _print(_ledger(context).supersede(_entry_id(entry), text, source=source, cite=cite or ()), form)


class _Conclude(TyperCommand):
    """Reads `ID --because 1 2` as `ID --because 1 --because 2`, since no option can take a varying number."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spelled: list[str] = []
        for word in args:
            if (
                spelled[-2:-1] == ["--because"]
                and spelled[0] != "--because"
                and not word.startswith("-")
            ):
                spelled.append("--because")
            spelled.append(word)
        return super().parse_args(ctx, spelled)


@app.command(cls=_Conclude)
def conclude(
    context: typer.Context,
    entry: Id,
    because: Annotated[
        list[str] | None, typer.Option(metavar="FACT_ID...", help="The facts that show it.")
    ] = None,
    form: FormatOption = None,
) -> None:
    """Name a hypothesis the root cause.

    It needs a cited fact, a rival rejected with a reason, and no other hypothesis open.
    """
    facts = [_entry_id(word) for words in because or () for word in words.split(",")]
    _print(_ledger(context).conclude(_entry_id(entry), facts), form)


@app.command()
def show(
    context: typer.Context,
    session: AnySession = "default",
    limit: GroupLimit = _PAGE,
    form: FormatOption = None,
) -> None:
    """Show a session by type, with stale facts first."""
    summary = _ledger(context).summary(session)
    cli.report(cli.choose(form), summary.to_dict(), lambda: render.summary(summary, limit))


def _print_page(
    fetch: Callable[..., list[Entry]],
    session: str,
    offset: int,
    limit: int | None,
    form: cli.Format | None,
) -> None:
    form = cli.choose(form)
    size = (_PAGE if limit is None and form == "text" else limit) or None
    found = fetch(session=session, offset=offset, limit=size and size + 1)
    entries, next_offset = found[:size], offset + size if size and len(found) > size else None
    data = {"entries": [entry.to_dict() for entry in entries]} | (
        {"next_offset": next_offset} if next_offset else {}
    )
    cli.report(form, data, lambda: render.listing(entries, next_offset, with_session=not session))


@app.command("list")
def list_(
    context: typer.Context,
    session: AnySession = "default",
    type: Annotated[
        str | None,
        typer.Option(help="Only fact, hypothesis, rejected, unknown or policy_decision."),
    ] = None,
    offset: Offset = 0,
    limit: Limit = None,
    form: FormatOption = None,
) -> None:
    """List a session's entries, oldest first."""
    _print_page(partial(_ledger(context).entries, type=type), session, offset, limit, form)


@app.command()
def search(
    context: typer.Context,
    words: Annotated[
        list[str], typer.Argument(help="Each must occur in the text or source, in any letter case.")
    ],
    session: AnySession = "",
    offset: Offset = 0,
    limit: Limit = None,
    form: FormatOption = None,
) -> None:
    """Find entries in all sessions."""
    _print_page(partial(_ledger(context).search, " ".join(words)), session, offset, limit, form)


@app.command()
def sessions(context: typer.Context, form: FormatOption = None) -> None:
    """List the sessions."""
    names = _ledger(context).sessions()
    cli.report(
        cli.choose(form),
        {"sessions": names},
        lambda: "\n".join(map(one_line, names or ["No sessions."])),
    )


@app.command()
def export(
    context: typer.Context, session: AnySession = "default", form: FormatOption = None
) -> None:
    """Print a session for `import` to read. It is JSON in either format."""
    console.write(_indented(_ledger(context).export(session)))


def _indented(document: object) -> str:
    """JSON leaves some characters bare that would steer a terminal."""
    text = json.dumps(document, indent=2, ensure_ascii=False)
    return re.sub(
        "[\x7f-\x9f\u2028-\u202e\u2066-\u2069]", lambda match: f"\\u{ord(match[0]):04x}", text
    )


@app.command("import")
def import_(
    context: typer.Context,
    file: Annotated[
        str, typer.Argument(help="An export, ours or the npm program's; - for standard input.")
    ],
    session: Annotated[
        str | None, typer.Option(metavar="NAME", help="Put the entries in this session.")
    ] = None,
    here: Annotated[
        bool, typer.Option("--here", help="Tie the entries and their citations to this project.")
    ] = False,
    form: FormatOption = None,
) -> None:
    """Add the entries of an export that the ledger lacks."""
    from evidence_ledger.importing import load  # pydantic is slow to load

    with sys.stdin.buffer if file == "-" else open(file, "rb") as stream:
        document = load(stream, "standard input" if file == "-" else file)
    result = _ledger(context).import_(document, session=session, here=here)
    text = f"Imported {render.count(result.imported)}; {result.skipped:,} already here."
    cli.report(cli.choose(form), result.to_dict(), lambda: text)


@app.command()
def handoff(
    context: typer.Context,
    session: AnySession = "default",
    limit: GroupLimit = 30,
    as_json: AsJson = False,
    form: FormatOption = None,
) -> None:
    """Print a Markdown brief for the next agent."""
    brief = _ledger(context).handoff(session)
    cli.report(
        "json" if as_json else cli.choose(form), brief.to_dict(), lambda: brief.to_markdown(limit)
    )


@app.command()
def clear(context: typer.Context, session: Session = "default", form: FormatOption = None) -> None:
    """Delete a session, in every project and without asking."""
    deleted = _ledger(context).clear(session)
    text = f"Deleted {render.count(deleted)} of session {one_line(session)}."
    cli.report(cli.choose(form), {"session": session, "deleted": deleted}, lambda: text)


@app.command()
def prune(
    context: typer.Context,
    older_than: Annotated[
        str, typer.Option(metavar="AGE", help="A whole number and s, m, h or d, such as 30d.")
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count.")] = False,
    decisions: Annotated[
        bool, typer.Option("--include-policy-decisions", help="Delete those too.")
    ] = False,
    as_json: AsJson = False,
    form: FormatOption = None,
) -> None:
    """Delete old entries from all sessions."""
    try:
        age = parse_duration(older_than)
    except ReceiptError as error:
        if as_json:  # the npm program's scripts look for it there
            console.write(to_json({"error": str(error)}))
        raise
    result = _ledger(context).prune(age, dry_run=dry_run, include_policy_decisions=decisions)
    cli.report(
        "json" if as_json else cli.choose(form), result.to_dict(), lambda: render.pruned(result)
    )


@app.command()
def serve(context: typer.Context, max_bytes: MaxBytesOption = MAX_RESULT_BYTES) -> None:
    """Serve the ledger's MCP tools on standard input and output."""
    from evidence_ledger import server  # slow to load
    from receipt_core.mcp import App

    mcp = App("evidence-ledger", server.INSTRUCTIONS, max_bytes)
    server.register(mcp, _ledger(context))
    mcp.serve()


@app.command("help")
def help_(
    context: typer.Context,
    command: Annotated[str | None, typer.Argument(help="The command to explain.")] = None,
) -> None:
    """Show the help of a command."""
    app([command, "--help"] if command else ["--help"], prog_name=context.find_root().info_name)


def main(
    argv: Sequence[str] | None = None,
    *,
    resolvers: Iterable[Resolver] = (),
    project: Path | None = None,
    name: str = "evidence-ledger",
) -> NoReturn:
    """A host program passes its own `resolvers`, `project` and `name`."""
    cli.run(
        app,
        name,
        argv,
        lambda path: Ledger(path, project=project, resolvers=resolvers, cwd=Path.cwd()),
    )
