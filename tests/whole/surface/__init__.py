"""What programs can rely on: the API, the command lines, the tools and the keys of JSON results.

Each module has `describe(folder)`, which records its part of the installed release as JSON, and
`breaks(released, present)`, which names whatever would stop a program written for `released`.
"""

from tests.whole.surface import api, commands, results, tools

PARTS = {"api": api, "commands": commands, "results": results, "tools": tools}
