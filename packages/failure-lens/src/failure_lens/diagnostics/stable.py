"""Blanking what differs between two runs of one failure."""

import re

# These are left for `re` to compile on first use: the stop hook imports this module, and rarely
# calls it.
_TEMPORARY_PATH = (
    r"(?:(?<![\w.>-])(?:/private)?/(?:tmp|var/tmp|var/folders|dev/shm)"
    r"|(?<!\\)\\++Te?mp|/(?:Temp|_temp|pytest-of-[\w.-]{1,64}))"
    r"""[/\\][^\s'"`:,;)\]>]*"""
)
_ADDRESS = r"0x[0-9a-fA-F]{6,}|\.\.\.x?[0-9a-f]{4,16}(?=>)|\bid='\d+'|(?<=\w)@[0-9a-f]{6,8}\b"
_DOCTEST_LINE = r"\(line \d+\)"

_UUID = r"\b[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b"
_TIMESTAMP = r"\b\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?"
_DURATION = r"(?<![\w.])(?:\d+m)?\d+(?:\.\d+)? ?(?:[nuµm]?s|secs?|(?:milli)?seconds?)\b"
_LINE_OR_PROCESS = r"\b(?:[Ll]ines?|pid|PID|[Pp]rocess|goroutine)[ =:]{1,2}\d+"
_GENERATED_NAME = r"\bgw\d+\b|\bpytest-\d+|\btmp[a-z0-9_]{8}\b"
_LOCAL_PORT = r"(?:(?<=localhost)|(?<=127\.0\.0\.1)):\d{5}\b"
_CHANGING = "|".join([_UUID, _TIMESTAMP, _DURATION, _LINE_OR_PROCESS, _GENERATED_NAME, _LOCAL_PORT])

_POSITION_AFTER_SUFFIX = r"(\.[A-Za-z]{1,6})(?::\d+(?::\d+)?|\(\d+,\d+\))"


def stable_name(name: str) -> str:
    """Blank the addresses and temporary folders in the name of a test or file.

    Durations and dates stay, as there they are parameters that tell two tests apart.
    """
    name = re.sub(_TEMPORARY_PATH, _blank_temporary_path, name)
    return re.sub(f"{_ADDRESS}|{_DOCTEST_LINE}", "#", name)


def stable_message(message: str) -> str:
    """Blank everything in a message that may change though the failure is the same."""
    message = re.sub(_CHANGING, "#", stable_name(message))
    message = re.sub(_POSITION_AFTER_SUFFIX, r"\1", message)
    return " ".join(message.split())


def _blank_temporary_path(path: re.Match[str]) -> str:
    """Keep only the file's name, and only if it does not look generated."""
    name = re.split(r"[/\\]", path[0])[-1]
    if re.fullmatch(r"(?!te?mp)[A-Za-z_-]+\.[a-z]+", name):
        return f"#/{name}"
    return "#"
