"""Which files are searched, and the part that each plays in a project."""

import re
from enum import Enum
from functools import lru_cache

_PYTHON_ENDINGS = (".py", ".pyi", ".pyw")
_JAVASCRIPT_SUFFIXES = frozenset(
    {"js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte", "astro"}
)
_CODE_SUFFIXES = frozenset(
    """
    py pyi pyw pyx pxd js jsx mjs cjs ts tsx mts cts vue svelte astro go rs java kt kts scala
    groovy c h cc cpp cxx hh hpp cu m mm cs fs vb swift rb php pl pm lua r jl dart ex exs erl hs ml
    clj elm zig nim sol f f90 sh bash zsh ps1 sql proto graphql tf
    """.split()  # noqa: SIM905
)
# Media, archives and build products, and text that programs or translators write.
_DATA_SUFFIXES = frozenset(
    """
    png jpg jpeg gif ico webp svg eps pdf woff woff2 ttf otf eot mp3 mp4 wav zip gz bz2 xz tar whl
    jar pyc so dll exe o a class wasm db sqlite sqlite3 npy pkl parquet mo po pot xlf csv tsv jsonl
    ndjson geojson log lock sum map snap ipynb
    """.split()  # noqa: SIM905
)
_BUILT_ENDINGS = (".min.js", ".min.css", "-lock.json", "-lock.yaml")

_SECRET_NAME = re.compile(
    r"""
      \.env.*
    | .*\.(env|pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|gpg|asc|crt|cer|der|ovpn)(\..*)?
    | .*\.(tfvars|tfstate)(\..*)?
    | id_(rsa|dsa|ecdsa|ed25519).*
    | [._](netrc|npmrc|pypirc|pgpass|htpasswd|git-credentials|dockercfg)
    | kubeconfig
    | (.*[._-])?(secrets?|credentials?|service[_-]?account)([._-].*)?
    """,
    re.VERBOSE,
)
_SECRET_FOLDERS = frozenset(
    {".ssh", ".aws", ".gnupg", ".kube", ".docker", ".env", "secrets", ".secrets"}
)
_TEST_PATH = re.compile(
    r"(^|/)(tests|__tests__|testing|specs?|e2e|testdata|test_\w*|\w+_tests)/|^test/|/src/test/"
    r"|(^|/)(test_[^/]*|tests?\.\w+|conftest\.py)$|[._-](tests?|spec)\.\w+$|[a-z]Tests?\.\w+$"
)
_FOREIGN_PATH = re.compile(
    r"(^|/)(_?vendor(ed)?|third_?party|node_modules)/|^(dist|build)/", re.IGNORECASE
)
_ASIDE_PATH = re.compile(r"(^|/)(examples?|benchmarks?)/|^docs?/", re.IGNORECASE)


class Role(Enum):
    """The part that a file plays in its project."""

    CODE = "code"
    TEST = "test"
    ASIDE = "aside"  # documents, settings, templates, examples and other people's code


def is_searched(path: str) -> bool:
    """Tell whether a file may hold source: any may, but for data and files named as secrets."""
    *folders, name = path.lower().split("/")
    if name.endswith(_BUILT_ENDINGS):
        return False
    if is_code(name) and not name.startswith(".env"):
        return True  # `secrets.py` is about secrets, and is redacted like the rest
    if suffix(name) in _DATA_SUFFIXES or _SECRET_NAME.fullmatch(name):
        return False
    return not any(folder in _SECRET_FOLDERS or folder.endswith("-info") for folder in folders)


def suffix(path: str) -> str:
    """Return what follows the last dot, in lower case."""
    return path.rpartition(".")[2].lower()


def is_python(path: str) -> bool:
    """Tell whether a file is Python, by its name."""
    return path.lower().endswith(_PYTHON_ENDINGS)


def language(path: str) -> str:
    """Return a name that is the same for files that can call each other."""
    if is_python(path):
        return "python"
    if suffix(path) in _JAVASCRIPT_SUFFIXES:
        return "javascript"
    return suffix(path)


def is_code(path: str) -> bool:
    """Tell whether a file is in a programming language, by its name."""
    return suffix(path) in _CODE_SUFFIXES


def is_foreign(path: str) -> bool:
    """Tell whether a file is a copy of other people's code, or the output of a build."""
    return bool(_FOREIGN_PATH.search(path))


@lru_cache(maxsize=1 << 14)
def role(path: str) -> Role:
    """Tell the project's own code from its tests and from all else, by the path."""
    if not is_code(path) or is_foreign(path) or _ASIDE_PATH.search(path):
        return Role.ASIDE
    if _TEST_PATH.search(path):
        return Role.TEST
    return Role.CODE
