"""CMake."""

import posixpath
import re
from collections.abc import Iterator

from failure_lens.policy.scaffold.candidates import Candidate
from failure_lens.policy.scaffold.habits import Habits
from failure_lens.policy.scaffold.project import Folder, is_on_path
from receipt_core import system
from receipt_core.state import LENS_FOLDER

MANIFESTS = ("CMakeLists.txt",)

_HAS_TESTS = re.compile(r"^[^#\n]*\b(?:enable_testing *\(|include *\( *CTest)", re.I | re.M)
_TEST_OPTION = re.compile(r"^\s*option *\(\s*(\w*?_?TEST(?:S|ING)?)\s", re.I | re.M)


def find_checks(folder: Folder, habits: Habits) -> Iterator[Candidate]:
    """Configure, build and test in one command. `ctest` alone would run yesterday's programs."""
    lists = folder.text("CMakeLists.txt")
    if not _HAS_TESTS.search(lists):
        return
    # The build goes into our own state folder, which is never an input and which git ignores.
    build = posixpath.relpath(posixpath.join(LENS_FOLDER, "cmake", folder.name), folder.name)
    generator = "Ninja" if system.IS_WINDOWS or not is_on_path("make") else "Unix Makefiles"
    argv = ["ctest", "--build-and-test", ".", build, "--build-generator", generator]
    argv.append("--build-noclean")
    switches = sorted(_TEST_OPTION.findall(lists), key=len)
    if switches:
        argv += ["--build-options", f"-D{switches[0]}=ON"]
    argv += ["--test-command", "ctest", "--output-on-failure", "--no-tests=error"]
    yield Candidate.of(folder, "tests", argv, folder.from_root("CMakeLists.txt"))
