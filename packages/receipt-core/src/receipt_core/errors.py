"""The error that users are meant to see."""


class ReceiptError(Exception):
    """Bad input or a refusal. The message names the cause and, where there is one, the way out."""


def describe(error: OSError) -> str:
    """Say what the system refused, without Python's `[Errno 13]` dressing."""
    cause = error.strerror or str(error)
    if error.filename:
        return f"{error.filename}: {cause}"
    return cause
