"""What the families of findings share."""

import json
import re

from receipt_core.budget import clip
from receipt_core.commands import Advice, Words
from receipt_core.digest import digest
from umbrella.gate.facts import EarlierVersion, Facts
from umbrella.models import Finding, Kind

MAX_NAMED = 3  # things in a message, before the rest are only counted
_MAX_MESSAGE = 700
_ID_LENGTH = 12


def make_finding(
    facts: Facts,
    kind: Kind,
    message: str,
    *advice: Advice | str,
    content: object,
    check: str | None = None,
    file: str | None = None,
    line: int | None = None,
    reading: str | None = None,
) -> Finding:
    """Make a finding with the severity that the settings give its kind.

    The first piece of advice becomes its `next`. `content` is the JSON value that its id is
    bound to. It must change with the edit that the finding is about, and be the same in
    another clone.
    """
    ways = tuple(Words(each) if isinstance(each, str) else each for each in advice)
    return Finding(
        kind=kind,
        severity=facts.config.severity(kind),
        message=clip(message, _MAX_MESSAGE),
        next=str(ways[0]),
        check=check,
        file=file,
        line=line,
        id=finding_id(kind, check, file, content),
        reading=reading,
        advice=ways,
    )


def advise_putting_back(facts: Facts, file: str, instruction: str, *, whole: bool) -> Advice:
    """Say how to undo an edit to a file without touching its other edits.

    `whole` says that the finding covers all that the file lost, so it may be restored outright.
    """
    earlier = facts.earlier_versions.get(file, EarlierVersion())
    if whole and earlier.restore:
        return earlier.restore
    if earlier.where:
        return Words(f"{instruction} For the earlier text, see {earlier.where}")
    return Words(instruction)


def finding_id(kind: Kind, check: str | None, file: str | None, content: object) -> str:
    """Return the id of a finding about this content."""
    return digest(json.dumps([kind, check, file, content]))[:_ID_LENGTH]


def is_finding_id(text: str) -> bool:
    """Tell whether the text has the form of a finding's id."""
    return re.fullmatch(f"[0-9a-f]{{{_ID_LENGTH}}}", text) is not None
