"""What differs between languages, one module for each. Importing this loads tree-sitter."""

from collections.abc import Collection, Iterator
from importlib import import_module
from typing import Protocol, cast

from tree_sitter import Node

from umbrella.testdiff.assertions import Claim
from umbrella.testdiff.languages.base import Declaration
from umbrella.testdiff.paths import LanguageName


class Language(Protocol):
    """What each module in this package offers."""

    @property
    def CALLS(self) -> Collection[str]:
        """The types of node that call something."""

    @property
    def IMPORTS(self) -> Collection[str]:
        """The types of node that import something."""

    def grammar(self, path: str) -> object:
        """Return the tree-sitter grammar for a file."""

    def declarations(self, root: Node) -> Iterator[Declaration]:
        """Yield the tests of a file."""

    def claim(self, node: Node) -> Claim | None:
        """Read the node as an assertion, if it is one."""

    def swallows_failures(self, node: Node) -> bool:
        """Tell whether an assertion that fails in the node's body goes unreported."""

    def defined_names(self, node: Node) -> list[Node]:
        """Return the names that the node defines for other code to use."""


def load(name: LanguageName) -> Language:
    """Import the module for a language, and with it only that grammar."""
    return cast(Language, import_module(f"{__name__}.{name}"))
