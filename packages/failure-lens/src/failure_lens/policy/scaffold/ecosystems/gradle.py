"""Gradle."""

from collections.abc import Iterator

from failure_lens.policy.scaffold.candidates import Candidate
from failure_lens.policy.scaffold.habits import Habits
from failure_lens.policy.scaffold.project import Folder

MANIFESTS = ("build.gradle.kts", "build.gradle", "settings.gradle.kts", "settings.gradle")


def find_checks(folder: Folder, habits: Habits) -> Iterator[Candidate]:
    """Test all subprojects in one build, which skips those that have not changed."""
    if folder.first("pom.xml"):
        return  # Maven builds the same code
    program = "./gradlew" if folder.first("gradlew") else "gradle"
    # A daemon would not outlive the check, whose processes are all ended with it.
    gradle = [program, "--no-daemon", "--console=plain"]
    build_file = folder.first(*MANIFESTS) or MANIFESTS[0]
    source = folder.from_root(build_file)
    build = folder.text(build_file)
    # A multiplatform build has one test task for each platform, and none that is called `test`.
    task = "allTests" if "multiplatform" in build.lower() else "test"
    yield Candidate.of(folder, "tests", [*gradle, task], source)
    if any("spotlessCheck" in habit.words for habit in habits.in_ci(folder)):
        yield Candidate.of(folder, "format", [*gradle, "spotlessCheck"], source)
