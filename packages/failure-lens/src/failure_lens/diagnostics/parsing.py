"""Running every format over each stream of a log."""

from dataclasses import dataclass

from failure_lens.diagnostics.formats import FORMATS
from failure_lens.diagnostics.paths import Paths
from failure_lens.diagnostics.reader import LogReader
from failure_lens.diagnostics.results import Failure, Results
from failure_lens.diagnostics.unwrap.folders import ScriptFolders, Workspace, with_announced_root
from failure_lens.diagnostics.unwrap.streams import Stream, find_streams

_MAX_NESTING = 3  # of labels, as when turbo runs under Compose


@dataclass
class Parsed:
    """What the formats made of some lines."""

    results: Results  # with files named relative to the project
    unclaimed: list[str]  # each line without its label, or "" if a format claimed it
    labels: dict[int, str]  # what stood before each unclaimed line that had a label


def parse_lines(lines: list[str], paths: Paths) -> Parsed:
    """Find the failures and totals of every known tool in a log."""
    workspace = Workspace(paths.root, paths.cwd)
    return _parse(lines, with_announced_root(paths, lines), workspace, nesting=0)


def _parse(lines: list[str], paths: Paths, workspace: Workspace, nesting: int) -> Parsed:
    streams = find_streams(lines) if nesting < _MAX_NESTING else []
    labelled = {index for stream in streams for index in stream.indexes}

    # The unlabelled lines go first. A test's output may hold labelled ones, which are then its own.
    reader = LogReader(list(lines), paths, foreign=labelled)
    text = "\n".join(line for index, line in enumerate(lines) if index not in labelled)
    for log_format in FORMATS:
        if any(mark in text for mark in log_format.MARKS):
            log_format.read(reader)
    del text

    folders = ScriptFolders(lines, paths)
    results = reader.results
    results.failures = [_located(failure, folders) for failure in results.failures]
    results.warnings = [_located(warning, folders) for warning in results.warnings]

    parsed = Parsed(results, reader.lines, {})
    for stream in streams:
        stream_paths = workspace.paths_of(stream.name, stream.lines, paths)
        for position, index in enumerate(stream.indexes):
            if not reader.lines[index]:
                stream.lines[position] = ""
        _add_stream(parsed, stream, _parse(stream.lines, stream_paths, workspace, nesting + 1))
    return parsed


def _located(failure: Failure, folders: ScriptFolders) -> Failure:
    return failure.located(folders.paths_at(failure.index or 0))


def _add_stream(whole: Parsed, stream: Stream, part: Parsed) -> None:
    """Put a stream's results and unclaimed lines back at their indexes in the whole log."""
    part.results.failures = [
        each.at(stream.indexes[each.index or 0]) for each in part.results.failures
    ]
    part.results.warnings = [
        each.at(stream.indexes[each.index or 0]) for each in part.results.warnings
    ]
    whole.results.extend(part.results)

    for position, index in enumerate(stream.indexes):
        if part.unclaimed[position]:
            label = whole.unclaimed[index].removesuffix(stream.lines[position])
            whole.labels[index] = label + part.labels.get(position, "")
        whole.unclaimed[index] = part.unclaimed[position]
