"""The policy and the gate's settings as they are now, held against the base's."""

from collections.abc import Iterator
from typing import NamedTuple

from failure_lens.policy.parsing import POLICY_NAMES, NoChecks, Policy, parse_policy
from receipt_core.errors import ReceiptError
from umbrella.gate.baseline import Base
from umbrella.gate.facts import PolicyChange
from umbrella.project.config import CONFIG_NAME, Config, parse_config
from umbrella.project.root import Project


class EffectivePolicy(NamedTuple):
    policy: Policy | None
    base_policy: Policy | None
    config: Config  # the stricter of the two
    weakenings: list[PolicyChange]


def read_rules(project: Project, base: Base | None) -> EffectivePolicy:
    """A broken file is an error, unless the base has a sound one: then breaking it was a change."""
    old_policy, old_config = _of_base(base)
    found: list[tuple[str, str]] = []
    try:
        policy = project.checkout.policy_if_any()
        found += _policy_changes(old_policy, policy) if old_policy else ()
    except ReceiptError as error:
        policy = None
        if old_policy:
            file = next(
                name
                for name in POLICY_NAMES
                if name == old_policy.name or (project.root / name).exists()
            )
            found.append((file, f"The policy is broken: {error}"))
        elif not isinstance(error, NoChecks):
            raise
    try:
        config = parse_config(project.config_text() or "")
    except ReceiptError as error:
        if not old_config:
            raise
        config = old_config
        found.append((CONFIG_NAME, f"The gate's settings are broken: {error}"))
    if not base:
        return EffectivePolicy(policy, None, config, [])
    if loosened := list(config.loosened_since(old_config or Config())):
        found.append(
            (
                CONFIG_NAME,
                f"{CONFIG_NAME} is looser than the base's, which still holds: {'; '.join(loosened)}.",
            )
        )
    weakenings = [PolicyChange(file, message, base.restore(file)) for file, message in found]
    return EffectivePolicy(policy, old_policy, config.stricter(old_config or Config()), weakenings)


def _of_base(base: Base | None) -> tuple[Policy | None, Config | None]:
    settings = base.settings if base else {}
    name = next((name for name in POLICY_NAMES if name in settings), None)
    try:
        policy = parse_policy(name, settings[name]) if name else None
    except ReceiptError:
        policy = None
    try:
        return policy, parse_config(settings[CONFIG_NAME]) if CONFIG_NAME in settings else None
    except ReceiptError:
        return policy, None


def _policy_changes(old: Policy, new: Policy | None) -> Iterator[tuple[str, str]]:
    if not new:
        yield old.name, f"The policy {old.name} is gone."
        return
    file = min(
        old.name, new.name, key=POLICY_NAMES.index
    )  # the one that is, or was, in force over the other
    for name, before in old.checks.items():
        if name not in new.checks:
            yield file, f"The check {name} was removed from the policy."
        elif keys := [
            key
            for key, value in before._asdict().items()
            if value != getattr(new.checks[name], key)
        ]:
            yield file, f"The check {name} was edited: its {', '.join(keys)} changed."
    # No check's freshness depends on a report, so naming a source file as one would hide edits to it.
    for name, check in new.checks.items():
        if (
            name not in old.checks
            and check.report
            and not check.report.endswith((".xml", ".sarif", ".json"))
        ):
            yield (
                file,
                f"The new check {name} names {check.report} as its report, which would hide changes to it.",
            )
