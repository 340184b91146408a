"""Listing the files of a source without opening any."""

import os
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from receipt_core.budget import encode
from receipt_core.errors import ReceiptError, describe
from scope_receipt import limits
from scope_receipt.models import Skipped
from scope_receipt.sources import rules
from scope_receipt.storage.records import Review, SourceFile

_NAMED = 1000  # an excluded folder that holds more is named in place of its files


class Listing(NamedTuple):
    files: list[
        str
    ]  # a folder that cannot be opened is one of them, so that it blocks like an unreadable file
    skipped: list[Skipped]
    excluded: list[str]

    def left_out(self, files: Sequence[SourceFile]) -> tuple[tuple[str, ...], tuple[Skipped, ...]]:
        """All that is excluded and all that is skipped, with the members of these files."""
        excluded = [*self.excluded, *(path for file in files for path in file.excluded)]
        skipped = {*self.skipped, *(each for file in files for each in file.skipped)}
        return tuple(sorted(excluded)), tuple(sorted(skipped))


def shown(name: str) -> str:
    """A name that is not valid Unicode, with its stray bytes spelt out."""
    return name if name.isascii() else encode(name).decode()


def list_source(review: Review, state: Path) -> Listing:
    exclusions = rules.Exclusions(review.patterns)
    try:
        if review.is_folder:
            return _walk(review, str(state), exclusions)
        review.source.stat()
    except OSError as error:
        raise ReceiptError(f"The source cannot be opened: {describe(error)}.") from None
    name = review.source.name
    return Listing([], [], [shown(name)]) if exclusions.match(name) else Listing([name], [], [])


def _walk(review: Review, state: str, exclusions: rules.Exclusions) -> Listing:
    listing = Listing([], [], [])
    folders = [("", str(review.source))]
    while folders:
        prefix, folder = folders.pop()
        try:
            with os.scandir(folder) as children:
                for child in children:
                    name = prefix + child.name
                    if reason := _why_skipped(child, state):
                        listing.skipped.append(Skipped(shown(name), reason))
                    elif not child.is_dir():
                        if exclusions.match(shown(name)):
                            listing.excluded.append(shown(name))
                        elif len(listing.files) < limits.FILES:
                            listing.files.append(name)
                        else:
                            raise limits.TooManyFiles
                    elif exclusions.match_all_in(f"{name}/") and _is_crowded(child.path):
                        listing.excluded.append(shown(f"{name}/"))
                    else:
                        folders.append((f"{name}/", child.path))
        except OSError:
            if not prefix:
                raise
            if exclusions.match(prefix):
                listing.excluded.append(shown(prefix))
            else:
                listing.files.append(prefix)
    listing.files.sort()
    return listing


def _why_skipped(child: os.DirEntry[str], state: str) -> str | None:
    if child.is_symlink():
        return rules.LINK
    if child.is_file():
        return rules.skip_file(child.name, lambda: child.stat().st_size)
    if child.is_dir():
        return rules.GENERATED if child.path == state else rules.skip_folder(child.name)
    return rules.SPECIAL


def _is_crowded(folder: str) -> bool:
    return any(
        count > _NAMED for count in accumulate(len(files) for _, _, files in os.walk(folder))
    )
