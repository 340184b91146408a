"""The policy and the gate's settings as they are now, held against the base's."""

import json
from collections.abc import Iterable, Mapping

from failure_lens import integration as lens
from failure_lens.integration import (
    POLICY_NAMES,
    NoChecks,
    Policy,
    load_policy,
    parse_policy,
)
from receipt_core.digest import digest
from receipt_core.errors import ReceiptError
from umbrella.gate.facts import PolicyChange, SettingEdit, SourceError
from umbrella.project.config import CONFIG_NAME, Config, parse_config
from umbrella.project.root import Project


class EffectivePolicy:
    """The rules that a verdict goes by: both files as they are now, held against the base's.

    A broken file is an error, unless the base has a sound one. Then breaking it was a change.
    """

    def __init__(self, project: Project, base_settings: Mapping[str, str] | None) -> None:
        self.changes: list[PolicyChange] = []
        self.errors: list[SourceError] = []
        self.accepted_checks: set[str] = set()
        self.base_policy = policy_in(base_settings or {})
        self.policy = self._read_policy(project)
        self.config = self._read_config(project, base_settings)

    def accept(self, project: Project, change: PolicyChange) -> None:
        """Let a change that a person has accepted take effect."""
        if change.check:
            self.accepted_checks.add(change.check)
        elif change.file == CONFIG_NAME and change.edits:
            self.config = project.config()._replace(hook_seconds=self.config.hook_seconds)

    def new_or_edited_checks(self) -> set[str]:
        """Name the checks that the base's policy lacks, or defines in another way."""
        if self.policy is None:
            return set()
        before = self.base_policy.checks if self.base_policy else {}
        return {name for name, check in self.policy.checks.items() if check != before.get(name)}

    def _read_policy(self, project: Project) -> Policy | None:
        base_policy = self.base_policy
        try:
            policy = load_policy(project.root)
        except ReceiptError as error:
            if base_policy:
                file = _file_in_force(project, base_policy)
                self.changes.append(PolicyChange(file, f"The policy is broken: {error}"))
            elif not isinstance(error, NoChecks):
                self.errors.append(SourceError("policy", str(error)))
            return None
        if base_policy is None or base_policy == policy:
            return policy
        file = _file_in_force(project, base_policy)
        if policy is None:
            self.changes.append(PolicyChange(file, f"The policy {file} is gone."))
            return None
        for difference in lens.policy_differences(base_policy, policy):
            if difference.weakens:
                self.changes.append(_describe(difference, policy, file))
        return policy

    def _read_config(self, project: Project, base_settings: Mapping[str, str] | None) -> Config:
        """Return the stricter of the present settings and the base's."""
        base_config = _base_config(base_settings or {})
        try:
            present = parse_config(project.config_text() or "")
        except ReceiptError as error:
            if base_config is None:
                self.errors.append(SourceError("settings", str(error)))
                return Config()
            message = f"The gate's settings are broken: {error}"
            self.changes.append(PolicyChange(CONFIG_NAME, message))
            return base_config
        if base_settings is None:
            return present
        before = base_config or Config()
        # Leaving a new check to CI takes away nothing that the base required.
        base_checks = self.base_policy.checks if self.base_policy else {}
        before = before._replace(ci_only=before.ci_only | present.ci_only.difference(base_checks))
        change = _loosening(before, present)
        if change:
            self.changes.append(change)
        return present.stricter(before)


def _file_in_force(project: Project, base_policy: Policy) -> str:
    """Name the base's policy file, or a new one that takes precedence over it."""
    for name in POLICY_NAMES:
        if name == base_policy.name or (project.root / name).exists():
            return name
    return base_policy.name


def _describe(difference: "lens.PolicyDifference", policy: Policy, file: str) -> PolicyChange:
    name = difference.check
    if difference.kind == "removed":
        message = f"The check {name} was removed from the policy."
        return PolicyChange(
            file, message, (SettingEdit(f"checks.{name}", "a check", "not set"),), name
        )
    keys = ", ".join(change.key for change in difference.keys)
    edits = tuple(
        SettingEdit(f"checks.{name}.{change.key}", change.before, change.after)
        for change in difference.keys
    )
    message = f"The check {name} was edited: its {keys} changed."
    return PolicyChange(file, message, edits, name, digest(json.dumps(policy.checks[name])))


def _loosening(before: Config, after: Config) -> PolicyChange | None:
    reasons = []
    edits = []
    for kind in sorted(before.blocking - after.blocking):
        reasons.append(f"{kind} no longer blocks")
        edits.append(SettingEdit(kind, "block", "warn"))
    for name in sorted(after.ci_only - before.ci_only):
        reasons.append(f"check {name} is now left to CI")
    if after.ci_only - before.ci_only:
        edits.append(SettingEdit("gate.ci_only", _listed(before.ci_only), _listed(after.ci_only)))
    if not set(before.pins) <= set(after.pins):
        reasons.append("the pinned scope was changed or removed")
        edits.append(SettingEdit("scope", _pinned(before), _pinned(after)))
    if not reasons:
        return None
    message = f"{CONFIG_NAME} is looser than the base's, which still holds: {'; '.join(reasons)}."
    return PolicyChange(CONFIG_NAME, message, tuple(edits))


def _listed(names: Iterable[str]) -> str:
    return json.dumps(sorted(names), ensure_ascii=False)


def _pinned(config: Config) -> str:
    if not config.pins:
        return "not set"
    pin = config.pins[0]
    return f"source {pin.source or 'not set'}, state {pin.state}"


def policy_in(settings: Mapping[str, str]) -> Policy | None:
    """Parse the policy among a base's settings. Return None if it has none that is sound."""
    for name in POLICY_NAMES:
        if name in settings:
            try:
                return parse_policy(name, settings[name])
            except ReceiptError:
                return None
    return None


def _base_config(settings: Mapping[str, str]) -> Config | None:
    if CONFIG_NAME not in settings:
        return None
    try:
        return parse_config(settings[CONFIG_NAME])
    except ReceiptError:
        return None
