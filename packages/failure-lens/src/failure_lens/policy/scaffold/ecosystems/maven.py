"""Maven."""

from collections.abc import Iterator

from failure_lens.policy.scaffold.candidates import Candidate
from failure_lens.policy.scaffold.habits import Habits
from failure_lens.policy.scaffold.project import Folder

MANIFESTS = ("pom.xml",)

# Plugins that rewrite source as part of a build, and the property that stops each.
_REWRITING_PLUGINS = {
    "<goal>apply</goal>": "-Dspotless.apply.skip=true",
    "formatter-maven-plugin": "-Dformatter.skip=true",
}


def find_checks(folder: Folder, habits: Habits) -> Iterator[Candidate]:
    """Test all modules in one build, which knows their order."""
    maven = ["./mvnw" if folder.first("mvnw") else "mvn", "--batch-mode"]
    source = folder.from_root("pom.xml")
    pom = folder.text("pom.xml")
    read_only = [option for sign, option in _REWRITING_PLUGINS.items() if sign in pom]
    yield Candidate.of(folder, "tests", [*maven, *read_only, "test"], source)
    if "spotless-maven-plugin" in pom:
        yield Candidate.of(folder, "format", [*maven, "spotless:check"], source)
