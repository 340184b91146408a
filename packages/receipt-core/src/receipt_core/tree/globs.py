"""Globs over relative paths, as in .gitignore, with `{a,b}` too. Hooks cannot afford to load pathspec for these."""

import re

_TOKENS = r"(?<![^/{,])\*\*/|(?<![^/{,])\*\*$|\*+|\[[!^]?[^\]/]+\]|."


def is_glob(pattern: str) -> bool:
    return any(mark in pattern for mark in "*?[{")


def translate(pattern: str) -> str:
    """A regex that matches from the start of a path. A folder stands for all that is in it."""
    pattern = pattern.rstrip("/")
    parts = [] if "/" in pattern else ["(?:.*/)?"]
    braces = pattern.count("{") == pattern.count("}") and "," in pattern
    depth = 0
    for token in re.findall(_TOKENS, pattern.lstrip("/"), re.DOTALL):
        if token == "{" and braces:
            part, depth = "(?:", depth + 1
        elif token in ",}" and depth:
            part, depth = ("|", depth) if token == "," else (")", depth - 1)
        elif token[0] == "[" and len(token) > 1:
            negated = token[1] in "!^" and len(token) > 3
            members = "-".join(map(re.escape, token[1 + negated : -1].split("-")))
            # Folders such as `[id]` are common, so the brackets also stand for themselves.
            part = f"(?:(?!/)[{'^' * negated}{members}]|{re.escape(token)})"
        elif token[0] == "*":
            part = {"**/": "(?:.*/)?"}.get(
                token, "[^/]*"
            )  # a final `**` needs no more: its folders count whole
        else:
            part = "[^/]" if token == "?" else re.escape(token)
        parts.append(part)
    return f"(?s:{''.join(parts)})(?:/|\\Z)"
