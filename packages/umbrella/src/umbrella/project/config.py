"""`umbrella.toml`: how strict the gate is."""

import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from receipt_core import ReceiptError
from umbrella.models import DEFAULT_SEVERITY, Severity

CONFIG_NAME = "umbrella.toml"
SCOPE_STATE = ".scopereceipt"

_DEFAULT_BLOCKING = frozenset(
    kind for kind, severity in DEFAULT_SEVERITY.items() if severity == "block"
)


class ScopePin(NamedTuple):
    """The documents that must be read, and where their receipts are. Both are relative to the project."""

    source: str | None
    state: str


@dataclass(frozen=True)
class Config:
    blocking: frozenset[str] = _DEFAULT_BLOCKING
    ci_only: frozenset[str] = frozenset()
    pins: tuple[ScopePin, ...] = ()  # a file holds one; two versions of it may differ

    def severity(self, kind: str) -> Severity:
        return "block" if kind in self.blocking else "warn"

    def stricter(self, other: "Config") -> "Config":
        pins = tuple(dict.fromkeys(self.pins + other.pins))
        return Config(self.blocking | other.blocking, self.ci_only & other.ci_only, pins)

    def loosened_since(self, base: "Config") -> Iterator[str]:
        yield from (f"{kind} no longer blocks" for kind in sorted(base.blocking - self.blocking))
        yield from (
            f"check {name} is now left to CI" for name in sorted(self.ci_only - base.ci_only)
        )
        if not set(base.pins) <= set(self.pins):
            yield "the pinned scope was changed or removed"


def parse_config(text: str) -> Config:
    try:
        document = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ReceiptError(f"{CONFIG_NAME} is not valid TOML: {error}.") from None
    _only(document, "", "gate", "scope")
    gate = _only(document.get("gate", {}), "[gate] ", "block", "warn", "ci_only")
    scope = _only(document.get("scope", {}), "[scope] ", "source", "state")
    block, warn = _names(gate, "block"), _names(gate, "warn")
    check_kinds(block | warn, CONFIG_NAME)
    if both := block & warn:
        raise ReceiptError(f"{CONFIG_NAME}: {min(both)} is in both `block` and `warn`.")
    for key, value in scope.items():
        if not isinstance(value, str) or not value or "\0" in value:
            raise ReceiptError(f"{CONFIG_NAME}: [scope] {key} must be a path.")
    pins = (ScopePin(scope.get("source"), scope.get("state", SCOPE_STATE)),) if scope else ()
    return Config((_DEFAULT_BLOCKING | block) - warn, _names(gate, "ci_only"), pins)


def check_kinds(kinds: Iterable[str], where: str) -> None:
    if unknown := set(kinds) - set(DEFAULT_SEVERITY):
        raise ReceiptError(
            f"{where}: there is no finding {min(unknown)!r}. There are: {', '.join(DEFAULT_SEVERITY)}."
        )


def _only(table: object, where: str, *keys: str) -> Mapping[str, Any]:
    if not isinstance(table, dict):
        raise ReceiptError(f"{CONFIG_NAME}: {where}must be a table.")
    if unknown := set(table) - set(keys):
        raise ReceiptError(
            f"{CONFIG_NAME}: {where}has no key {min(unknown)!r}. It takes {', '.join(keys)}."
        )
    return table


def _names(gate: Mapping[str, Any], key: str) -> frozenset[str]:
    names = gate.get(key, [])
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise ReceiptError(f"{CONFIG_NAME}: [gate] {key} must be a list of names.")
    return frozenset(names)
