"""Lets a package import each of its public names on first use."""

import sys
from collections.abc import Callable, Mapping, Sequence


def lazy_exports(package: str, modules: Mapping[str, Sequence[str]]) -> Callable[[str], object]:
    """Return a `__getattr__` for a package. `modules` lists the names that each module holds.

    Python runs a package's `__init__` before any of its submodules. Imports at the top of it would
    make a hook that needs one small module pay for them all.
    """

    def import_name(name: str) -> object:
        for module, names in modules.items():
            if name in names:
                value = getattr(__import__(module, fromlist=[name]), name)
                setattr(sys.modules[package], name, value)
                return value
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return import_name
