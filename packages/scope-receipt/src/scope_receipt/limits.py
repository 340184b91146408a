"""The limits of a scan. Each refusal names the one that was passed."""

from receipt_core.errors import ReceiptError

MIB = 1 << 20

FILES = 100_000
FILE_BYTES = 1024 * MIB
DEPTH = 5  # of archives and attachments within each other
# All that is inside one file on disk may come to this many times its size, or to the floor if that is more.
EXPANSION = 100
EXPANSION_FLOOR = 256 * MIB
LEAST_MEMBER_BYTES = (
    2048  # what even an empty member counts for, so that their number is bounded too
)
DIRECTORY_BYTES = 24 * MIB  # of a ZIP's table of contents, which has to be loaded whole

TOO_MANY = f"There are more than {FILES:,} files, the limit of a scan."
TOO_LARGE = "It is larger than the limit of 1 GiB for one file. Split it, or exclude or waive it."
TOO_DEEP = f"It is past the limit of {DEPTH} archives within each other. Unpack them, or exclude or waive it."
TOO_MANY_MEMBERS = f"Its members would take the scan past the limit of {FILES:,} files. Scan it in parts, or exclude or waive it."
EXPANDS = (
    f"Its archive would expand past the limit of {EXPANSION} times its size (or {EXPANSION_FLOOR // MIB} MiB, "
    "if that is more). Unpack it if you trust it, or exclude or waive it."
)


class TooManyFiles(ReceiptError):
    def __init__(self) -> None:
        super().__init__(f"{TOO_MANY} Scan a smaller folder, or leave some out with --exclude.")
