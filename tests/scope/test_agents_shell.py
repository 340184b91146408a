"""In a coding agent's shell, an output counts only once it is confirmed."""

import json
import os
import re
import subprocess
from datetime import UTC, datetime

import pytest

from receipt_core.budget import MAX_RESULT_BYTES
from scope_receipt import ReceiptError
from tests.scope.documents import needs_tesseract, picture, scanned
from tests.scope.reviews import follow, lines, missing, printed, row
from tests.support import cli, posix_only, program


@pytest.fixture
def scope(tmp_path, monkeypatch):
    """A review of three outputs' length, in Claude Code's shell."""
    monkeypatch.setenv("CLAUDECODE", "1")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "one")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))
    return scanned(tmp_path, {"a.txt": lines(1000), "b.txt": lines(600, "other")})


def confirming(output):
    """Return the command that an agent puts together from both ends of an output."""
    start = re.search(r"The code starts (\d+)", output[:100])[1]
    command = re.search(r"for XXXX: (.* XXXX\d+)", output.splitlines()[-1])[1]
    if output.startswith("{"):
        command = json.loads(f'"{command}"')
    return command.replace("XXXX", start)


def transcribe(scope, shown, uncut="", name="one.jsonl"):
    """Add a tool's result to the transcript, as Claude Code does."""
    entry = {
        "message": {"content": [{"type": "tool_result", "content": shown.strip()}]},
        "timestamp": datetime.now(UTC).isoformat(),
        "toolUseResult": {"stdout": uncut},
    }
    path = scope.state.parent / "claude/projects/-room" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "a", encoding="utf-8") as file:
        print(json.dumps(entry), file=file)


@pytest.mark.parametrize(
    "variable",
    [
        *("AI_AGENT", "CLAUDECODE", "CODEX_THREAD_ID", "COPILOT_AGENT", "COPILOT_CLI"),
        *("CURSOR_AGENT", "GEMINI_CLI", "OPENCODE"),
    ],
)
def test_printing_earns_nothing_in_any_agents_shell(tmp_path, monkeypatch, variable):
    scope = scanned(tmp_path, {"a.txt": lines(3), "b.png": picture(size=(90, 90))}, ocr=False)
    monkeypatch.setenv(variable, "1")
    for words in (["next"], ["read", "a.txt"], ["view", "b.png"]):
        printed(scope, *words)
    assert scope.report().covered_units == 0


@posix_only
def test_a_person_in_a_terminal_of_an_agents_editor_is_no_agent(scope):
    terminal, stderr = os.openpty()
    command = [program("scope-receipt"), "--state", scope.state, "read", "a.txt"]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=stderr, text=True)
    os.close(terminal)
    os.close(stderr)
    assert done.stdout == lines(80)
    assert scope.report().covered_units == 80


@pytest.mark.parametrize("options", [[], ["--format", "json"], ["--max-bytes", 1_000_000]])
def test_following_each_output_reads_everything_once(scope, options):
    outputs = [printed(scope, "next", *options)]
    while "The code starts" in outputs[-1]:
        assert len(outputs[-1].encode()) <= MAX_RESULT_BYTES
        outputs.append(follow(confirming(outputs[-1])))
    assert len(re.findall(r"(?:line|other) \d+", "".join(outputs))) == 1600
    assert scope.report().status == "COMPLETE"


def test_a_code_counts_for_its_own_output_alone(scope):
    first = printed(scope, "read", "a.txt", "--end", 10)
    second = printed(scope, "read", "a.txt", "--start", 11, "--end", 20)
    halves = confirming(first)[:-4] + confirming(second)[-4:]
    with pytest.raises(ReceiptError, match="No output had the code"):
        follow(halves)
    follow(confirming(second))
    assert missing(scope, "a.txt") == [(1, 10), (21, 1000)]
    assert "the code that came with it" in row(scope, "a.txt").issue
    assert "line 1\n" in printed(scope, "next")


def test_a_loop_that_confirms_nothing_ends_and_the_text_comes_again(scope):
    outputs = [printed(scope, "next") for _ in range(4)]
    assert ["[done" in output for output in outputs] == [False, False, True, False]
    assert "line 1\n" in outputs[3]
    assert scope.report().covered_units == 0


def test_another_conversation_starts_from_the_beginning(scope, monkeypatch):
    printed(scope, "next")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "two")
    assert "line 1\n" in printed(scope, "next")


@pytest.mark.parametrize("name", ["one.jsonl", "one/subagents/agent-a.jsonl"])
def test_claude_codes_transcript_confirms_what_it_showed_whole(scope, name):
    output = printed(scope, "read", "a.txt")
    rows = output.splitlines(keepends=True)
    transcribe(scope, "".join(rows[:30]), uncut=output, name=name)
    transcribe(scope, "".join(rows[-30:]), uncut=output, name=name)
    transcribe(scope, output, name="another.jsonl")
    assert scope.report().covered_units == 0
    transcribe(scope, output, name=name)
    assert missing(scope, "a.txt") == [(81, 1000)]
    follow(confirming(output))  # as an agent would, which cannot know that it need not


def test_a_transcript_confirms_no_line_that_was_dropped_between_the_ends(scope):
    rows = printed(scope, "read", "a.txt").splitlines(keepends=True)
    transcribe(scope, "".join(rows[:21] + rows[-21:]))
    assert missing(scope, "a.txt") == [(21, 60), (81, 1000)]


@needs_tesseract
def test_a_picture_counts_by_a_code_that_only_the_picture_has(tmp_path, monkeypatch):
    scope = scanned(tmp_path, {"a.png": picture()}, ocr=False)
    monkeypatch.setenv("GEMINI_CLI", "1")
    output = printed(scope, "view", "a.png")
    seen = cli("tesseract", scope.state / "scope-view.png", "-").stdout
    code = re.search(r"Code (\d+)", seen)[1]
    assert "harbour lease" in seen
    assert code[:4] not in output.replace(str(tmp_path), "")
    assert scope.report().status == "INCOMPLETE"
    printed(scope, "confirm", code)
    assert scope.report().status == "COMPLETE"
