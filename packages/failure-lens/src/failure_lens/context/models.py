"""The answer to a task."""

from dataclasses import asdict, dataclass

from receipt_core.budget import Json, json_size
from receipt_core.text import one_line, plural


@dataclass(frozen=True)
class Fragment:
    path: str
    symbol: str  # dotted, or `<module>`
    start_line: int
    end_line: int
    file_digest: str
    reasons: tuple[str, ...]
    text: str
    symbol_end_line: int
    fragment_truncated: bool  # some lines of the symbol, before or after these, are left out

    def to_dict(self) -> Json:
        return vars(self) | {"reasons": list(self.reasons)}

    def render(self) -> str:
        part = (
            f", in part (it ends at line {self.symbol_end_line})" if self.fragment_truncated else ""
        )
        title = f"{self.path}:{self.start_line}-{self.end_line}  {self.symbol}{part}  [{'; '.join(self.reasons)}]"
        width = len(str(self.end_line))
        lines = enumerate(self.text.split("\n"), self.start_line)
        return "\n".join(
            [one_line(title), *(f"{number:>{width}}  {line}".rstrip() for number, line in lines)]
        )


@dataclass(frozen=True)
class Coverage:
    python_files_seen: int
    symbols_indexed: int
    matching_symbols: int
    omitted_matches: int
    index_complete: bool  # no source file is skipped or pending
    skipped_count: int
    files_indexed: int
    files_pending: int


@dataclass(frozen=True)
class Context:
    project: str
    budget_bytes: int
    snapshot_digest: str
    fragments: tuple[Fragment, ...]  # the best first
    coverage: Coverage
    limits: tuple[str, ...]

    def to_dict(self) -> Json:
        data: Json = {
            "schema_version": "1.0",
            "project": self.project,
            "selection": "lexical_python_ast",
            "budget_bytes": self.budget_bytes,
            "serialized_bytes": 0,
            "snapshot_digest": self.snapshot_digest,
            "fragments": [fragment.to_dict() for fragment in self.fragments],
            "coverage": asdict(self.coverage),
            "limits": list(self.limits),
        }
        while data["serialized_bytes"] != (
            size := json_size(data, ascii_only=True)
        ):  # the figure counts itself
            data["serialized_bytes"] = size
        return data

    def render(self) -> str:
        coverage = self.coverage
        shown = (
            f"{len(self.fragments)} of {plural(coverage.matching_symbols, 'matching symbol')} shown"
        )
        searched = f"{plural(coverage.files_indexed, 'file')} searched"
        summary = f"{shown if coverage.matching_symbols else 'Nothing matches'}; {searched}."
        footer = "\n".join([summary, *map(one_line, self.limits)])
        return "\n\n".join([*(fragment.render() for fragment in self.fragments), footer])
