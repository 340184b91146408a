"""What an edit to the policy changed, and whether it may let through what used to fail."""

from typing import Literal, NamedTuple

from failure_lens.policy.parsing import Check, Policy


class KeyChange(NamedTuple):
    """One key of a check, before and after. Both are TOML text, with secrets redacted."""

    key: str
    before: str
    after: str
    weakens: bool


class PolicyDifference(NamedTuple):
    """A check that was added, removed or edited."""

    check: str
    kind: Literal["added", "removed", "edited"]
    keys: tuple[KeyChange, ...] = ()  # of an edited check

    @property
    def weakens(self) -> bool:
        """Whether the new policy may pass, or allow, what the old one did not."""
        return self.kind == "removed" or any(change.weakens for change in self.keys)


def policy_differences(old: Policy, new: Policy) -> list[PolicyDifference]:
    """List the checks that differ between two policies: the old one's in order, then new ones."""
    differences = []
    for name, before in old.checks.items():
        if name not in new.checks:
            differences.append(PolicyDifference(name, "removed"))
        elif before != new.checks[name]:
            keys = _key_changes(before, new.checks[name])
            differences.append(PolicyDifference(name, "edited", keys))
    for name in new.checks:
        if name not in old.checks:
            differences.append(PolicyDifference(name, "added"))
    return differences


def _key_changes(before: Check, after: Check) -> tuple[KeyChange, ...]:
    return tuple(
        KeyChange(key, repr(value), repr(getattr(after, key)), weakens=True)
        for key, value in before._asdict().items()
        if value != getattr(after, key)
    )
