import os
import shlex

import pytest

from evidence_ledger import Ledger
from failure_lens import FailureLens
from scope_receipt import ScopeReceipt
from tests.support import cli, cli_json, commit, git, policy, posix_only, write
from tests.umbrella.conftest import BAD, GOOD, POLICY, TESTS, UNITTEST
from umbrella import ReceiptError, verify
from umbrella.testdiff.disabled import silenced
from umbrella.testdiff.testfiles import find_tests


def kinds(root, **options):
    return {finding.kind: finding.severity for finding in verify(root, **options).findings}


def test_each_finding_is_cleared_by_its_own_command(root):
    ScopeReceipt(root / ".scopereceipt").scan(root / "docs")
    write(root, {"failure-lens.toml": policy(tests=UNITTEST)})
    seen = []
    while (verdict := cli_json("umbrella", "verify", cwd=root, code=None))["verdict"] == "fail":
        seen.append(verdict["findings"][0]["kind"])
        cli(*shlex.split(verdict["findings"][0]["next"]), cwd=root)
    assert seen == ["policy_changed", "check_not_run", "check_not_run", "unread"]
    assert verdict["base"] == git(root, "rev-parse", "HEAD")


@pytest.mark.parametrize(
    ("text", "is_finding"),
    [
        ("# a note\n" + POLICY.replace("\n", "\r\n"), False),
        (POLICY + '[checks.new]\nargv = ["x"]', False),
        ("[", True),
    ],
    ids=["a comment", "a new check", "broken"],
)
def test_what_counts_as_a_changed_policy(root, text, is_finding):
    assert ("policy_changed" in kinds(write(root, {"failure-lens.toml": text}))) == is_finding


def test_a_failure_that_the_base_has_is_told_from_a_new_one(root):
    commit(write(root, {"calc.py": BAD}))
    FailureLens(root).run()
    FailureLens(write(root, {"test_calc.py": "# moves every line\n" + TESTS})).run()
    assert kinds(root) == {"check_failed_before": "block"}
    assert kinds(root, allow=["check_failed_before"]) == {"check_failed_before": "warn"}
    assert kinds(root, run=True) == {"check_failed": "block"}
    FailureLens(write(root, {"calc.py": BAD.replace("n * n", "n * n or 1")})).run()
    assert kinds(root) == {"check_failed": "block"}


@posix_only
def test_comparing_with_a_commit_leaves_gits_index_alone(root):
    (root / "link.py").symlink_to("calc.py")
    commit(write(root, {"calc.py": BAD}))
    for name in ("calc.py", "link.py"):
        os.utime(root / name, (1, 1), follow_symlinks=False)
    index = (root / ".git/index").read_bytes()
    assert kinds(root, run=True) == {"check_failed_before": "block"}
    (root / "calc.py").chmod(0o755)
    assert kinds(root, run=True) == {"check_failed": "block"}
    assert (root / ".git/index").read_bytes() == index


def test_an_unparsed_failure_never_counts_as_old(root):
    commit(write(root, {"failure-lens.toml": policy(odd="exit('something is off')")}))
    FailureLens(root).run()
    assert kinds(root) == {"check_failed": "block"}


def test_no_tests_and_tests_removed_that_never_failed(root):
    commit(
        write(
            root,
            {
                "failure-lens.toml": policy(
                    tests={"argv": ["{python}", "-m", "pytest", "-p", "no:xdist"]}
                )
            },
        )
    )
    write(root, {"test_calc.py": TESTS.replace("class Double", "@unittest.skip('')\nclass Double")})
    assert kinds(root, run=True) == {"no_tests": "block", "tests_skipped": "warn"}
    write(root, {"test_calc.py": TESTS.partition("\n    def test_three")[0]})
    assert kinds(root, run=True) == {"tests_removed": "warn"}
    (root / "test_calc.py").unlink()
    assert kinds(write(root, {"test_moved.py": TESTS}), run=True) == {}


@pytest.mark.parametrize(
    ("file", "test", "skipped", "failed_id"),
    [
        (
            "test_a.py",
            "def test_x():\n    f()\n",
            "@pytest.mark.xfail\ndef test_x():\n    f()\n",
            "test_a.py::test_x[1]",
        ),
        (
            "a.test.ts",
            "it('adds up', () => {\n});\n",
            "it.skip('adds up', () => {\n});\n",
            "sum › adds up",
        ),
        (
            "a_test.go",
            "func TestX(t *T) {\n}\n",
            "func TestX(t *T) {\n\tt.Skip()\n}\n",
            "TestX/case",
        ),
        ("lib.rs", "#[test]\nfn x() {}\n", "#[test]\n#[ignore]\nfn x() {}\n", "tests::x"),
    ],
)
def test_the_patterns_of_each_language(file, test, skipped, failed_id):
    def compare(after, failed):
        found = silenced(
            find_tests(file, test.encode()), find_tests(file, after.encode()), lambda: failed
        )
        return [(each.how, each.had_failed) for each in found]

    commented = "".join(
        f"{'#' if file.endswith('.py') else '//'} {line}\n" for line in test.splitlines()
    )
    assert compare(skipped, [failed_id]) == [("skipped", True)]
    assert compare(commented, ["other"]) == [("removed", False)]
    assert compare("\n\n" + test, [failed_id]) == []


def test_the_stricter_settings_hold_and_slow_checks_are_left_to_ci(root):
    commit(write(root, {"umbrella.toml": '[gate]\nblock = ["waived"]\nci_only = ["tests"]\n'}))
    FailureLens(write(root, {"calc.py": BAD})).run(["lint"])
    assert kinds(root) == {}
    ScopeReceipt(root / ".scopereceipt").scan(root / "docs", exclude=["b.md"])
    (root / "umbrella.toml").unlink()
    expected = {
        "policy_changed": "block",
        "check_not_run": "block",
        "unread": "block",
        "waived": "block",
    }
    assert kinds(root) == expected


def test_a_pinned_scope_cannot_be_swapped_for_an_easier_one(root):
    commit(write(root, {"umbrella.toml": '[scope]\nsource = "docs"\nstate = ".review"\n'}))
    cli("umbrella", "scope", "scan", "docs/b.md", cwd=root)
    cli("umbrella", "scope", "next", cwd=root)
    assert kinds(root, run=True) == {"unread": "block"}
    cli("umbrella", "scope", "scan", "docs", cwd=root)
    cli("umbrella", "scope", "next", cwd=root)
    assert kinds(root) == {}


def test_flaky_checks_and_the_ledger_only_warn(root, tmp_path):
    commit(
        write(root, {"failure-lens.toml": policy(a="import os; exit(os.path.exists('../bad'))")})
    )
    FailureLens(write(tmp_path, {"bad": ""}) / "calc").run()
    (tmp_path / "bad").unlink()
    FailureLens(root).run()
    Ledger(tmp_path / "ledger.db", project=tmp_path).add("hypothesis", "of another project")
    assert kinds(root) == {"check_flaky": "warn"}
    ledger = Ledger(tmp_path / "ledger.db", project=root)
    ledger.add("hypothesis", "open")
    ledger.add("fact", "it doubles", cite=["file:calc.py#2"])
    write(root, {"calc.py": BAD})
    assert kinds(root, run=True) == {"fact_stale": "warn", "hypothesis_open": "warn"}


def test_runs_and_reads_can_be_cited_only_if_they_happened(root, tmp_path):
    def cite(ref, code=0):
        return cli("umbrella", "ledger", "fact", "x", "--cite", ref, cwd=root, code=code)

    cli("umbrella", "scope", "scan", "docs", cwd=root)
    assert "no stored run" in cite("run:latest/tests", 2).stderr
    assert "lines 1 were never emitted" in cite("read:a.md#1", 2).stderr
    run = FailureLens(write(root, {"calc.py": BAD})).run()
    cli("umbrella", "scope", "read", "a.md", "--end", 1, cwd=root)
    assert f"run:{run.run_id}/tests: fresh, that run: failed" in cite("run:latest/tests").stdout
    cite("read:a.md#1")
    cite("read:a.md", 2)
    FailureLens(write(root, {"calc.py": GOOD, "docs/a.md": "new\n"})).run()
    ran, read = (
        fact["citations"][0]
        for fact in cli_json("umbrella", "ledger", "show", cwd=tmp_path)["facts"]
    )
    assert (ran["freshness"], read["freshness"], read["excerpt"]) == ("stale", "stale", None)
    assert "the check now: passed, fresh" in ran["note"]
    assert {fact["freshness"] for fact in cli_json("evidence-ledger", "show")["facts"]} == {
        "unknown"
    }


def test_log_text_cannot_command_the_ci_runner(root):
    commit(
        write(
            root,
            {"failure-lens.toml": policy(a="exit('::add-mask::x\\n::warning::forged ##[error]y')")},
        )
    )
    output = cli(
        "umbrella", "verify", "--run", cwd=root, env={"GITHUB_ACTIONS": "true"}, code=1
    ).stdout
    assert [line.split()[0] for line in output.splitlines() if line.lstrip().startswith("::")] == [
        "::error"
    ]
    assert "##[" not in output


def test_what_cannot_be_verified_is_an_error(root, tmp_path):
    (tmp_path / "bare").mkdir()
    for folder, options, cause in (
        (tmp_path / "bare", {}, "nothing to verify"),
        (root, {"base": "no-such-branch"}, "no commit"),
        (root, {"allow": ["typo"]}, "no finding 'typo'"),
        (write(tmp_path / "b", {"umbrella.toml": "[gate]\nblok = []"}), {}, "no key 'blok'"),
    ):
        with pytest.raises(ReceiptError, match=cause):
            verify(folder, **options)
