"""Users' text stays text in a terminal, a page, a command and a CI log."""

import json
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from receipt_core import ReceiptError, console
from receipt_core.commands import Command, ToolCall, quote_for_windows
from receipt_core.text import decode_settings, markdown, one_line
from tests.support import cli, posix_only


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_settings_decode_as_editors_save_them(encoding):
    assert decode_settings("é = 1\r\n".encode(encoding), "x") == "é = 1\n"


def test_undecodable_settings_name_their_line():
    with pytest.raises(ReceiptError, match="x, line 2"):
        decode_settings("a\né".encode("cp1252"), "x")


def test_text_cannot_steer_a_terminal():
    assert one_line("a\x1b[2J\nb\u202e\r\udcff") == "a\\x1b[2J\\nb\\u202e\\r\\udcff"


def test_text_cannot_forge_markdown():
    assert markdown("# [a](b) | <i> snake_case") == "\\# \\[a\\](b) \\| \\<i\\> snake_case"


@posix_only
@given(st.lists(st.text()))
def test_a_shell_reads_a_command_as_its_words(arguments):
    assert shlex.split(str(Command.of("tool", *arguments))) == ["tool", *arguments]


@pytest.mark.parametrize(
    ("argument", "spelled"),
    [
        ("tests/a.py::test_b", "tests/a.py::test_b"),
        ("--source=1a2b", "--source=1a2b"),
        ("", '""'),
        ("a&echo", '"a&echo"'),
        ("it's", '"it\'s"'),
        ("-Dtest.name", '"-Dtest.name"'),
        (r"C:\My files\a.md", r'"C:\My files\a.md"'),
        ("C:\\My files\\", r'"C:\My files\\"'),
        ("$(it's)", "'$(it''s)'"),
    ],
)
def test_an_argument_is_quoted_for_windows(argument, spelled):
    assert quote_for_windows(argument) == spelled


def test_a_tool_call_is_spelled_with_json_values():
    call = ToolCall("run_checks", {"checks": ["tests"], "stale": True})
    assert str(call) == 'run_checks(checks=["tests"], stale=true)'


@pytest.fixture
def on_actions(monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")


def test_no_output_is_a_workflow_command(on_actions, capfd):
    console.write("::error::a\n  ::warning::b\r::stop-commands::c ##[error] a::b")
    expected = "|::error::a\n|  ::warning::b\r|::stop-commands::c ##\\u005berror] a::b\n"
    assert capfd.readouterr().out == expected


def test_defused_json_keeps_its_value(on_actions):
    value = {"text": "\n::error::a \\##[error]", "##": ["x"]}
    defused = console.defuse(json.dumps(value, indent=1))
    assert "##[" not in defused
    assert json.loads(defused) == value


def test_our_own_workflow_commands_get_through(on_actions, capfd):
    console.write_workflow_command("::error::real")
    assert capfd.readouterr().out == "::error::real\n"


def test_output_is_left_alone_elsewhere(monkeypatch):
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)
    assert console.defuse("::error::a ##[error]") == "::error::a ##[error]"


@pytest.mark.parametrize(
    "arguments", [["##[error]"], ["parse", "--exit-code=1", "##[error]"]], ids=str
)
def test_a_refusal_that_quotes_the_user_is_defused(on_actions, arguments, tmp_path):
    complaint = cli("failure-lens", *arguments, cwd=tmp_path, code=2).stderr
    assert "##\\u005berror]" in complaint
    assert "##[" not in complaint
