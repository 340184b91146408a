"""The verdict, for a library, the command line and the MCP server alike."""

import os
from collections.abc import Callable, Collection
from typing import NamedTuple

from failure_lens import FailureLens
from failure_lens.runs.freshness import FreshnessChecker
from receipt_core.commands import command
from receipt_core.errors import ReceiptError
from receipt_core.tree.commit import head, merge_base
from umbrella.gate import findings as gate
from umbrella.gate.baseline import CommitBase
from umbrella.gate.facts import Facts
from umbrella.gate.gather import Gatherer, unsettled_entries
from umbrella.gate.policy import read_rules
from umbrella.models import Verdict
from umbrella.project.config import check_kinds
from umbrella.project.root import Project
from umbrella.report import github


class Assessment(NamedTuple):
    """A verdict, with what it was drawn from."""

    verdict: Verdict
    facts: Facts
    judge: FreshnessChecker | None


def verify(
    project: str | os.PathLike[str] = ".",
    *,
    run: bool = False,
    base: str | None = None,
    allow: Collection[str] = (),
) -> Verdict:
    """Whether the receipts back a claim to be done.

    `run` executes every check afresh, unsandboxed, and trusts no stored run. The work is compared with its merge-base
    with `base`: by default a pull request's target on GitHub Actions, and else HEAD. The kinds in `allow` only warn.
    """
    return assess(Project(project), run=run, base=base, allow=allow).verdict


def assess(
    project: Project,
    *,
    run: bool = False,
    base: str | None = None,
    allow: Collection[str] = (),
    stop: Callable[[], bool] = lambda: False,
    on_check: Callable[[str, str], None] = lambda run_id, check: None,
) -> Assessment:
    check_kinds(allow, "--allow")
    ref = base if base is not None else github.target_branch()
    if ref is not None and not project.repository:
        raise ReceiptError(
            f"The base {ref!r} cannot be found: {project.root} is in no git repository."
        )
    commit = head(project.root) if ref is None else merge_base(project.root, ref)
    baseline = CommitBase(project, commit) if commit else None
    rules = read_rules(project, baseline)
    run_id = (
        FailureLens(project.root).run(stop=stop, on_check=on_check).run_id
        if run and rules.policy
        else None
    )
    gatherer = Gatherer(project, baseline, rules, run_id)
    facts = gatherer.facts()
    if not (facts.checks or facts.reviews or facts.weakenings):
        init, scan = command("failure-lens", "init"), command("scope-receipt", "scan", "SOURCE")
        raise ReceiptError(
            f"There is nothing to verify in {project.root}: no policy (`{init}`) and no scan (`{scan}`)."
        )
    facts = facts._replace(entries=unsettled_entries(project))
    verdict = Verdict(
        str(project.root), commit, gate.findings(facts, allow, ran=run), gate.verified(facts)
    )
    return Assessment(verdict, facts, gatherer.judge)
