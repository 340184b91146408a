"""`hook read`: credit the lines of documents that the model was really shown."""

from pathlib import Path

from scope_receipt.integration import Reading
from umbrella.clients.base import Answer
from umbrella.hooks.call import HookCall
from umbrella.project.root import Project


def answer(call: HookCall) -> Answer:
    """Credit what the client's own reader showed, and what its transcript shows of ours."""
    for reading in _readings(call):
        for shown in call.event.reads:
            reading.record_shown(Path(call.event.folders[0], shown.path), shown.lines)
    if call.event.asks_for_receipts:
        confirm_reads(call)
    return {}


def confirm_reads(call: HookCall) -> None:
    """Settle the reads that earn nothing until the client's transcript shows them."""
    transcript = call.event.transcript
    if call.client.may_cut_results and transcript:
        for reading in _readings(call):
            reading.confirm_transcript(Path(transcript))


def _readings(call: HookCall) -> list[Reading]:
    folders = [Path(name) for name in (*call.event.folders, call.event.launch_folder) if name]
    projects = [Project(folder, here=folder) for folder in folders if folder.is_dir()]
    states = {project.current_scope_state() for project in projects}
    return [Reading(state) for state in states if state.is_dir()]
