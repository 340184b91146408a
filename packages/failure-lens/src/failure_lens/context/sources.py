"""Which files are searched, and the part that each plays in a project."""

import re
from enum import Enum

PYTHON = (".py", ".pyi", ".pyw")

_SECRET = re.compile(
    r"\.env.*|.*\.(env|pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|gpg|asc|crt|cer|der|ovpn|tfvars|tfstate)(\..*)?"
    r"|id_(rsa|dsa|ecdsa|ed25519).*|[._](netrc|npmrc|pypirc|pgpass|htpasswd|git-credentials|dockercfg)|kubeconfig"
    r"|(.*[._-])?(secrets?|credentials?|service[_-]?account)([._-].*)?"
)
_SECRET_FOLDERS = frozenset(
    {".ssh", ".aws", ".gnupg", ".kube", ".docker", ".env", "secrets", ".secrets"}
)
_CODE = frozenset(
    [
        "py",
        "pyi",
        "pyw",
        "pyx",
        "pxd",
        "js",
        "jsx",
        "mjs",
        "cjs",
        "ts",
        "tsx",
        "mts",
        "cts",
        "vue",
        "svelte",
        "astro",
        "go",
        "rs",
        "java",
        "kt",
        "kts",
        "scala",
        "groovy",
        "c",
        "h",
        "cc",
        "cpp",
        "cxx",
        "hh",
        "hpp",
        "cu",
        "m",
        "mm",
        "cs",
        "fs",
        "vb",
        "swift",
        "rb",
        "php",
        "pl",
        "pm",
        "lua",
        "r",
        "jl",
        "dart",
        "ex",
        "exs",
        "erl",
        "hs",
        "ml",
        "clj",
        "elm",
        "zig",
        "nim",
        "sol",
        "f",
        "f90",
        "sh",
        "bash",
        "zsh",
        "ps1",
        "sql",
        "proto",
        "graphql",
        "tf",
    ]
)
# Media, archives and build products, and text that programs or translators write.
_DATA = frozenset(
    [
        "png",
        "jpg",
        "jpeg",
        "gif",
        "ico",
        "webp",
        "svg",
        "eps",
        "pdf",
        "woff",
        "woff2",
        "ttf",
        "otf",
        "eot",
        "mp3",
        "mp4",
        "wav",
        "zip",
        "gz",
        "bz2",
        "xz",
        "tar",
        "whl",
        "jar",
        "pyc",
        "so",
        "dll",
        "exe",
        "o",
        "a",
        "class",
        "wasm",
        "db",
        "sqlite",
        "sqlite3",
        "npy",
        "pkl",
        "parquet",
        "mo",
        "po",
        "pot",
        "xlf",
        "csv",
        "tsv",
        "jsonl",
        "ndjson",
        "geojson",
        "log",
        "lock",
        "sum",
        "map",
        "snap",
        "ipynb",
    ]
)
_BUILT = (".min.js", ".min.css", "-lock.json", "-lock.yaml")
_TEST = re.compile(
    r"(^|/)(tests|__tests__|testing|specs?|e2e|testdata|test_\w*|\w+_tests)/|^test/|/src/test/"
    r"|(^|/)(test_[^/]*|tests?\.\w+|conftest\.py)$|[._-](tests?|spec)\.\w+$|[a-z]Tests?\.\w+$"
)
_ASIDE = re.compile(
    r"(^|/)(_?vendor(ed)?|third_?party|node_modules|examples?|benchmarks?)/|^(docs?|dist|build)/",
    re.I,
)


class Role(Enum):
    CODE = "code"
    TEST = "test"
    ASIDE = "aside"  # documents, settings, templates, examples and other people's code


def is_searched(path: str) -> bool:
    """Any text may be source, but for data and for files that are named as secrets are."""
    *folders, name = path.lower().split("/")
    suffix = name.rpartition(".")[2]
    if suffix in _CODE and not name.startswith(
        ".env"
    ):  # `secrets.py` is about secrets, and is redacted like the rest
        return not name.endswith(_BUILT)
    if suffix in _DATA or name.endswith(_BUILT) or _SECRET.fullmatch(name):
        return False
    return _SECRET_FOLDERS.isdisjoint(folders) and not any(
        folder.endswith("-info") for folder in folders
    )


def is_python(path: str) -> bool:
    return path.lower().endswith(PYTHON)


def is_code(path: str) -> bool:
    return path.lower().rpartition(".")[2] in _CODE


def role(path: str) -> Role:
    if not is_code(path) or _ASIDE.search(path):
        return Role.ASIDE
    return Role.TEST if _TEST.search(path) else Role.CODE
