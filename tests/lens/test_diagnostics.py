import io
import json
import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from failure_lens import Counts, FailureLens
from failure_lens.diagnostics.analyze import analyze
from failure_lens.diagnostics.compare import failure_keys
from failure_lens.diagnostics.models import ReportFile
from failure_lens.diagnostics.report import fit, render
from failure_lens.logs.capture import read_log
from receipt_core.budget import json_size
from tests.support import cli, cli_json, same_as_reviewed

FIXTURES = Path(__file__).with_name("fixtures")
LOGS = {path.stem: path.read_bytes() for path in sorted(FIXTURES.glob("*.log"))}
ROOT = Path("/srv/app")
PASSING = ("go-none", "jest-none", "vitest-none")


def parse(log, exit_code=1, report=None):
    options = {"reports": [ReportFile("report", report)]} if report else {}
    data = log if isinstance(log, bytes) else log.encode()
    return analyze(read_log(io.BytesIO(data), ROOT), exit_code, root=ROOT, **options)


def causes(analysis):
    return {
        (p.file, p.line, d.text.partition("\n")[0]) for d in analysis.diagnostics for p in d.places
    }


def test_every_log_gives_its_reviewed_report():
    reports = {
        name: render(fit(parse(log, int(name not in PASSING)), 6000, as_text=True))
        for name, log in LOGS.items()
    }
    same_as_reviewed(
        FIXTURES / "reports.txt", "".join(f"== {name}\n{text}\n" for name, text in reports.items())
    )


@pytest.mark.parametrize("style", ["long", "short", "native", "line", "locals", "xdist", "reruns"])
def test_every_pytest_style_names_the_same_faults(style):
    analysis = parse(LOGS[f"pytest-{style}"])
    assert causes(analysis) >= {
        ("tests/test_stock.py", 7, "AssertionError: assert 2 == 3"),
        ("depot/stock.py", 5, "KeyError: 'bolt'"),
        ("depot/stock.py", 12, "RuntimeError: stock file is unreadable"),
    }
    assert (len(analysis.diagnostics), analysis.tests, analysis.complete) == (
        6,
        Counts(1, 6, 2),
        True,
    )


@pytest.mark.parametrize("name", LOGS)
def test_the_exit_code_alone_decides(name):
    passing, failing = parse(LOGS[name], 0), parse(LOGS[name])
    assert (passing.diagnostics, passing.tail) == ((), None)
    assert failing.diagnostics or failing.tail


@pytest.mark.parametrize("name", ["pytest-long", "mypy-plain", "jest", "cargo-test", "ruff-full"])
def test_a_log_as_windows_saves_it_gives_the_same_report(name):
    assert parse(LOGS[name].decode().replace("\n", "\r\n").encode("utf-16")) == parse(LOGS[name])


def test_windows_paths_are_made_relative():
    log = 'Traceback (most recent call last):\n  File "C:\\My App\\a\\b.py", line 3, in f\nKeyError: 1\n'
    analysis = FailureLens().parse(io.BytesIO(log.encode()), 1, Path("C:\\My App"))
    assert causes(analysis) == {("a/b.py", 3, "KeyError: 1")}


def test_one_log_can_hold_every_tool():
    names = [
        "pytest-long",
        "ruff-full",
        "mypy-plain",
        "tsc",
        "eslint",
        "jest",
        "cargo-test",
        "go-test",
        "javac",
    ]
    together = parse(b"\n".join(LOGS[name] for name in names))
    assert causes(together) >= set().union(*(causes(parse(LOGS[name])) for name in names))


def failing_tests(count, message=lambda number: "KeyError: 'x'", line=9):
    blocks = (
        f"____ test_{n} ____\n\nE   {message(n)}\n\nlib.py:{line}: KeyError\n" for n in range(count)
    )
    return f"=== FAILURES ===\n{''.join(blocks)}=== {count} failed in 1.00s ===\n"


def test_many_tests_with_one_cause_are_one_item():
    [item] = fit(parse(failing_tests(200)), 6000)["diagnostics"]
    assert (item["count"], len(item["places"])) == (200, 3)


def test_what_merely_moved_is_the_same_failure():
    def run(line, address, folder, seconds):
        said = f"OSError: <Db at {address}> lost /tmp/{folder}/a.db after {seconds}s"
        return parse(failing_tests(1, lambda _: said, line))

    before, after = (
        run(9, "0x7f0011223344", "tmpab12cd34", 1.5),
        run(12, "0x7f99aabbccdd", "tmpzz98yy76", 2.25),
    )
    assert before.diagnostics[0].id == after.diagnostics[0].id
    assert failure_keys(before) == failure_keys(after) != failure_keys(parse(failing_tests(1)))


def lint(count):
    return "".join(
        f"m{n}.py:{n + 1}:1: F821 Undefined name `é{'x' * 150}{n}`\n" for n in range(count)
    )


@given(st.integers(1, 300), st.integers(600, 6000))
def test_a_report_fits_and_says_what_it_left_out(count, budget):
    part = fit(parse(lint(count)), budget, ascii_only=True)
    assert json_size(part, ascii_only=True) <= budget
    assert len(part["diagnostics"]) + part["diagnostics_omitted"] == count


def test_detail_goes_before_a_cause_does():
    part = fit(parse(lint(25)), 6000)
    assert (len(part["diagnostics"]), part["shortened"]) == (25, True)


def test_an_unknown_tool_gets_its_telling_lines():
    analysis = parse("step ok\n" * 500 + "FATAL: quota exceeded\n" + "cleaning up\n" * 500)
    assert "FATAL: quota exceeded" in analysis.tail
    assert not analysis.complete


@pytest.mark.parametrize(
    "name", ["pytest-first", "pytest-floor", "pytest-crash", "several", "go-test"]
)
def test_a_run_that_stopped_early_or_is_unexplained_is_incomplete(name):
    assert not parse(LOGS[name]).complete


@pytest.mark.parametrize("total", ["2 tests", "1 test"], ids=["most versions", "3.12.1"])
def test_unittests_counts_whether_or_not_its_total_has_the_skipped(total):
    assert parse(f"s.\n{'-' * 70}\nRan {total} in 0.001s\n\nOK (skipped=1)\n", 0).tests == Counts(
        1, 0, 1
    )


def test_a_python_warning_before_the_session_is_no_part_of_the_failure():
    assert parse(
        b"a.py:3: DeprecationWarning: old\n  warnings.warn(x)\n" + LOGS["pytest-long"]
    ).complete


def test_a_report_file_wins_over_the_text():
    junit = parse("no parser knows this", report=(FIXTURES / "pytest-junit.xml").read_bytes())
    assert (causes(junit), junit.tests) == (causes(parse(LOGS["pytest-long"])), Counts(1, 6, 2))
    sarif = parse("no parser knows this", report=(FIXTURES / "ruff.sarif").read_bytes())
    assert causes(sarif) == {
        ("a.py", 1, "`os` imported but unused"),
        ("a.py", 5, "Undefined name `missing`"),
    }


@pytest.mark.parametrize(
    "report", [b"<html/>", b"{}", b'<!DOCTYPE a [<!ENTITY b "c">]><testsuite>&b;</testsuite>']
)
def test_a_bad_report_file_is_named_and_the_text_stands(report):
    analysis = parse(LOGS["mypy-plain"], report=report)
    assert len(analysis.diagnostics) == 2
    assert "neither JUnit XML nor SARIF" in analysis.tail


def test_mangled_logs_never_crash_a_parser():
    chance, lines = random.Random(1), b"\n".join(LOGS.values()).split(b"\n")
    for log in [*LOGS.values()] * 4:
        mangled = [
            chance.choice(lines) if chance.random() < 0.1 else line for line in log.split(b"\n")
        ]
        kept = [line[: chance.randrange(80)] if chance.random() < 0.1 else line for line in mangled]
        analysis = parse(b"\n".join(line for line in kept if chance.random() < 0.9))
        assert json_size(fit(analysis, 6000)) <= 6000
        assert analysis.diagnostics or analysis.tail


def test_parse_needs_no_policy_and_reads_standard_input(tmp_path):
    log = LOGS["mypy-plain"].decode()
    part = json.loads(
        cli("failure-lens", "parse", "-", "--exit-code", 1, stdin=log, cwd=tmp_path).stdout
    )
    assert part["diagnostics"][0]["places"] == [{"file": "a.py", "line": 5}]
    assert not list(tmp_path.iterdir())
    whole = cli_json("failure-lens", "parse", "-", "--exit-code", 1, "--all", stdin=lint(300))
    assert len(whole["diagnostics"]) == 300
