"""The files of a project by content: what git tracks or would add, less untracked tool caches."""

from receipt_core.tree.manifest import (
    Change,
    Problem,
    Snapshot,
    changes,
    fingerprint,
    link_fingerprint,
)
from receipt_core.tree.scan import snapshot

__all__ = [
    "Change",
    "Problem",
    "Snapshot",
    "changes",
    "fingerprint",
    "link_fingerprint",
    "snapshot",
]
