"""Shorthand for asking the gate."""

from umbrella import verify


def kinds(root, **options):
    """Return the severity of each kind of finding that `verify` gives."""
    return {finding.kind: finding.severity for finding in verify(root, **options).findings}


def finding_of(root, kind, **options):
    """Return the one finding of a kind."""
    [finding] = [each for each in verify(root, **options).findings if each.kind == kind]
    return finding
