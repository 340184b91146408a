"""Whether a signed verdict vouches for the present tree."""

from pathlib import Path

from receipt_core.tree.identity import identify
from umbrella.attestation.envelope import open_signed
from umbrella.attestation.statement import PREDICATE_TYPE
from umbrella.project.root import Project


def reason_to_refuse(project: Project, envelope: Path, public_key: Path) -> str | None:
    """Say why the envelope is no signed pass for this project as it is, or None if it is one."""
    statement = open_signed(envelope, public_key)
    match statement:
        case None:
            return "The signature does not hold for this key."
        case {
            "predicateType": str(predicate_type),
            "subject": [{"digest": {"sha256": str(subject)}}],
            "predicate": {"receipts": {"verdict": str(verdict), "project": str(folder)}},
        } if predicate_type == PREDICATE_TYPE:
            pass
        case _:
            return "What is signed is not a verdict of Receipts."
    if verdict != "pass":
        return "The signed verdict is not a pass."
    top = project.repository.top if project.repository else project.root
    if top / folder != project.root:
        return f"The verdict is about another project of the repository, in {folder}."
    # The public key was part of the signed tree if it is committed, and else it came afterwards.
    for leave_out in ([envelope], [envelope, public_key]):
        if identify(project.root, leave_out).sha256 == subject:
            return None
    return "The verdict is about other files than the present ones."
