"""Hatch."""

from failure_lens.policy.scaffold.ecosystems.python.launchers.base import Argv, start_through
from failure_lens.policy.scaffold.ecosystems.python.manifest import Manifest
from failure_lens.policy.scaffold.project import table


class Hatch:
    """Hatch makes each of its environments when that is first used."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest

    def start(self, program: str) -> Argv | None:
        """Return the words that start a tool, or None if the tool is not there."""
        environments = self._manifest.hatch_environments
        names = [each.name for each in self._manifest.providing(program) if each.kind == "hatch"]
        # An environment with a matrix runs its command once for each Python.
        names = [name for name in names if "matrix" not in table(environments, name)]
        names = [name for name in names if not name.startswith("hatch-")]
        if program == "pytest" and ("hatch-test" in environments or not names):
            return ("hatch", "test")
        if names and "default" not in names:
            return ("hatch", "run", f"{names[0]}:{program}")
        return start_through(("hatch", "run"), program, bool(names))

    def advise_setup(self) -> None:
        """Do nothing, as there is nothing to set up."""
