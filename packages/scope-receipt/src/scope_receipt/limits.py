"""The limits of a scan. Each refusal names the one that was passed."""

from receipt_core.errors import ReceiptError

MIB = 1 << 20

FILES = 100_000
FILE_BYTES = 1024 * MIB
DIFF_FILE_BYTES = 64 * MIB  # git holds both versions of a file in memory to compare them
DEPTH = 5  # of archives and attachments within each other

# All that is inside one file on disk may come to this many times its size, or else to the floor.
EXPANSION = 100
EXPANSION_FLOOR = 256 * MIB
LEAST_MEMBER_BYTES = 2048  # what even an empty member counts for, which bounds their number
DIRECTORY_BYTES = 24 * MIB  # of a ZIP's table of contents, which has to be loaded whole

TOO_LARGE = "It is larger than the limit of 1 GiB for one file. Split it, or exclude or waive it."
TOO_LARGE_TO_COMPARE = (
    f"It is larger than the limit of {DIFF_FILE_BYTES // MIB} MiB for one file of a diff. "
    "Scan it by itself, or exclude or waive it."
)
TOO_DEEP = (
    f"It is past the limit of {DEPTH} archives within each other. "
    "Unpack them, or exclude or waive it."
)
TOO_MANY_MEMBERS = (
    f"Its members would take the scan past the limit of {FILES:,} files. "
    "Scan it in parts, or exclude or waive it."
)
EXPANDS = (
    f"Its archive would expand past the limit of {EXPANSION} times its size "
    f"(or {EXPANSION_FLOOR // MIB} MiB, if that is more). "
    "Unpack it if you trust it, or exclude or waive it."
)


class TooManyFiles(ReceiptError):
    """The source as a whole is past the limit, so the scan fails."""

    def __init__(self) -> None:
        super().__init__(
            f"There are more than {FILES:,} files, the limit of a scan. "
            "Scan a smaller folder, or leave some out with --exclude."
        )
