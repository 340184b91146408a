"""The commands of GitHub Actions workflows and of GitLab CI."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from failure_lens.policy.scaffold.habits import makefile
from failure_lens.policy.scaffold.habits.models import Habit
from failure_lens.policy.scaffold.project import Folder, Table, strings, table, tables

WORKFLOWS = "/.github/workflows/*.{yml,yaml}"
GITLAB_FILE = ".gitlab-ci.yml"

_EVENTS_OF_A_CHANGE = frozenset({"push", "pull_request", "merge_group", "workflow_call"})
_EXPRESSION = re.compile(r"\$\{\{ *([^{}]*?) *\}\}")
_SECRET = re.compile(r"\bsecrets\b|\bgithub\.token\b")
_MAX_MATRIX_VALUES = 10
_STARTS_CONTAINERS = re.compile(r"\bdocker[ -](?:compose\b.* up\b|run\b.* (?:-d|--detach)\b)")
_SHELL_SCRIPT = re.compile(r"#!.*\b(?:ba|z)?sh\b")
_COMMANDS_OF_ACTIONS = {
    "astral-sh/ruff-action": "ruff check",
    "golangci/golangci-lint-action": "golangci-lint run",
    "dominikh/staticcheck-action": "staticcheck",
    "psf/black": "black",
}


def habits(top: Folder) -> Iterator[Habit]:
    """Find what CI runs on a change, and what the shell scripts and Make targets in it run."""
    for habit in (*_github(top), *_gitlab(top)):
        if habit.cwd.startswith(("/", "..")):
            continue
        yield habit
        folder = top.child(habit.cwd)
        for text in _called_scripts(folder, habit.words):
            yield from habit.for_script(text)


def _called_scripts(folder: Folder, words: tuple[str, ...]) -> list[str]:
    program, *arguments = words
    if program == "make":
        rules = makefile.Makefile(folder)
        return [rules.recipe(target) for target in arguments]
    for previous, word in pairwise(words):
        if previous in ("sh", "bash"):
            program = word
    path = folder.from_root(program)
    if path not in folder.project.files:
        return []
    text = folder.text(program)
    return [text] if _SHELL_SCRIPT.match(text) or path.endswith(".sh") else []


def _github(top: Folder) -> Iterator[Habit]:
    for file in top.matching(WORKFLOWS):
        workflow = top.yaml(file)
        if not _runs_on_changes(workflow):
            continue
        for name in table(workflow, "jobs"):
            job = table(workflow, "jobs", name)
            defaults = table(workflow, "defaults", "run") | table(job, "defaults", "run")
            in_job = Habit(file, ".", job=f"{file}:{name}", needs_services=_has_services(job))
            for step in tables(job.get("steps")):
                if step.get("continue-on-error") == "true":
                    continue
                in_step = replace(in_job, variables=_names(table(job, "env") | table(step, "env")))
                yield from _step(defaults | step, table(job, "strategy", "matrix"), in_step)


def _names(variables: Table) -> tuple[str, ...]:
    names = []
    for name, value in variables.items():
        if name.isidentifier() and isinstance(value, str) and not _SECRET.search(value):
            names.append(name)
    return tuple(names)


def _has_services(job: Table) -> bool:
    scripts = [script for step in tables(job.get("steps")) for script in strings(step.get("run"))]
    return "services" in job or any(map(_STARTS_CONTAINERS.search, scripts))


def _runs_on_changes(workflow: Table) -> bool:
    events = {*strings(workflow.get("on")), *table(workflow, "on")}
    push = table(workflow, "on", "push")
    if "tags" in push and "branches" not in push:
        events.remove("push")  # a release
    return "on" not in workflow or bool(events & _EVENTS_OF_A_CHANGE)


def _step(step: Table, matrix: Table, in_job: Habit) -> Iterator[Habit]:
    action = "".join(strings(step.get("uses"))).partition("@")[0]
    if action in _COMMANDS_OF_ACTIONS:
        yield from replace(in_job, shows_arguments=False).for_script(_COMMANDS_OF_ACTIONS[action])

    for folder in _for_each_value("".join(strings(step.get("working-directory"))), matrix):
        in_folder = replace(in_job, cwd=posixpath.normpath(folder))
        for script in _for_each_value("".join(strings(step.get("run"))), matrix):
            yield from in_folder.for_script(script)


def _for_each_value(text: str, matrix: Table) -> list[str]:
    """Write a text out for each value of the first matrix variable in it.

    Any other expression becomes a shell variable, so that it stays one unknown word.
    """
    variants = [text]
    for match in _EXPRESSION.finditer(text):
        values = strings(matrix.get(match[1].removeprefix("matrix.")))
        if values:
            variants = [text.replace(match[0], value) for value in values[:_MAX_MATRIX_VALUES]]
            break
    return [_EXPRESSION.sub("$UNKNOWN", variant) for variant in variants]


def _gitlab(top: Folder) -> Iterator[Habit]:
    pipeline = top.yaml(GITLAB_FILE)
    for name in pipeline:
        job = table(pipeline, name)
        if job.get("allow_failure") == "true" or job.get("when") == "manual":
            continue
        needs_services = "services" in job or "services" in pipeline
        lines = strings(job.get("before_script")) + strings(job.get("script"))
        variables = _names(table(pipeline, "variables") | table(job, "variables"))
        in_job = Habit(
            GITLAB_FILE, ".", job=name, needs_services=needs_services, variables=variables
        )
        yield from in_job.for_script("\n".join(lines))
