"""What a file's path says about its part in testing. This is the one definition of a test file."""

import re
from pathlib import PurePosixPath
from typing import Literal

LanguageName = Literal["python", "javascript", "go", "rust"]

_JAVASCRIPT = (".js", ".jsx", ".cjs", ".mjs", ".ts", ".tsx", ".cts", ".mts")
_LANGUAGES: dict[str, LanguageName] = {
    ".py": "python",
    ".go": "go",
    ".rs": "rust",
    **dict.fromkeys(_JAVASCRIPT, "javascript"),
}
_OTHER_CODE = (
    *(".c", ".cc", ".cpp", ".cs", ".ex", ".exs", ".h", ".hpp", ".java", ".kt", ".lua", ".php"),
    *(".pl", ".rb", ".scala", ".sh", ".svelte", ".swift", ".vue", ".zig"),
)
_TEST_FILES: dict[LanguageName, str] = {
    "python": r"(?:^|/)(?:test[^/]*|[^/]*_tests?)\.py\Z",
    "javascript": r"(?:[._-](?:test|spec)|(?:^|/)test|(?:^|/)(?:__tests__|tests?)/.+)\.\w+\Z",
    "go": r"_test\.go\Z",
    "rust": r"(?:^|/)tests/|(?:^|/|_)tests?\.rs\Z",
}
# These hold helpers that a library offers to its users, though `test*.py` matches them.
_LIBRARY_MODULES = ("testing.py", "testclient.py")
_SUPPORT_FOLDERS = (
    r"(?:^|/)(?:tests?|__(?:tests|fixtures|mocks|snapshots)__|test[-_]?(?:data|utils?|helpers?)"
    r"|fixtures|goldens?|snapshots|e2e)/|^(?:spec|testing)/"
)
_SUPPORT_NAMES = (
    r"conftest\.py|.*\.(?:snap|snapshot|golden|ambr|bats)|.*\.(?:approved|expected)(?:\.\w+)?"
    r"|(?:jest|vitest|test)[.-]setup\.\w+|setupTests\.\w+"
    r"|test_.*|.*[._-](?:test|spec)\.\w+|.*Tests?\.(?:java|kt|cs|php|swift|scala)"
)


def language_of(path: str) -> LanguageName | None:
    """Name the file's language, if it is one whose tests can be parsed."""
    return _LANGUAGES.get(PurePosixPath(path).suffix)


def is_code(path: str) -> bool:
    """Tell whether the file is a program's text, in any common language."""
    return language_of(path) is not None or path.endswith(_OTHER_CODE)


def is_prose(path: str) -> bool:
    """Tell whether the file is documentation."""
    return path.endswith((".md", ".rst", ".adoc"))


def is_test_file(path: str) -> bool:
    """Tell whether a test runner would look for tests in the file, going by its name."""
    language = language_of(path)
    if language is None or PurePosixPath(path).name in _LIBRARY_MODULES:
        return False
    return re.search(_TEST_FILES[language], path) is not None


def is_test_support(path: str) -> bool:
    """Tell whether the file serves tests: a fixture, a helper, a golden file or a snapshot.

    Tests in a language that cannot be parsed count too.
    """
    if re.search(_SUPPORT_FOLDERS, path):
        return True
    return re.fullmatch(_SUPPORT_NAMES, PurePosixPath(path).name) is not None


def has_inline_tests(path: str, source: bytes) -> bool:
    """Tell whether a source file holds tests of its own, as Rust's do."""
    if language_of(path) != "rust" or is_test_file(path):
        return False
    return re.search(rb"#\[(?:cfg\(test\)|(?:\w+::)?test\b|rstest)", source) is not None


def holds_tests(path: str, source: bytes) -> bool:
    """Tell whether the file is worth parsing for tests."""
    return is_test_file(path) or has_inline_tests(path, source)
