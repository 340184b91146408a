"""How the work divides, for sharing it among readers with `under`."""

import posixpath
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple


class Share(NamedTuple):
    """A folder, an archive or a file that one reader can take."""

    under: str
    files: int
    estimated_tokens: int


def shares(tokens_by_path: Mapping[str, int]) -> list[Share]:
    """Group documents by the first step at which their paths differ, the largest group first."""
    common = posixpath.commonprefix(list(tokens_by_path))
    depth = common.count("/") + 1
    files: Counter[str] = Counter()
    tokens: Counter[str] = Counter()
    for path, count in tokens_by_path.items():
        under = "/".join(path.split("/")[:depth]).removesuffix("!")
        files[under] += 1
        tokens[under] += count
    return [Share(under, files[under], count) for under, count in tokens.most_common()]
