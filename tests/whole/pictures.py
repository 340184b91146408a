"""The README's pictures, from a real run of the demo: `uv run python -m tests.whole.pictures`."""

import tempfile
import textwrap
from html import escape
from pathlib import Path

from tests.browser import browse
from tests.support import ROOT, cli

_COLUMNS, _LINE, _CHARACTER = 104, 17, 7.83
_COLOURS = {
    "$": "#79c0ff",
    "✗": "#ff7b72",
    "FAIL": "#ff7b72",
    "✓": "#56d364",
    "PASS": "#56d364",
    "!": "#e3b341",
}


def terminal(text):
    rows = []
    for line in text.splitlines():
        colour = next(
            (colour for start, colour in _COLOURS.items() if line.startswith(start)), "#adb6c0"
        )
        style = 'fill="#fff" font-weight="bold"' if line[:1].isdigit() else f'fill="{colour}"'
        rows += [
            (style, row) for row in textwrap.wrap(line, _COLUMNS, subsequent_indent="  ") or [""]
        ]
    width, height = round(_COLUMNS * _CHARACTER) + 32, len(rows) * _LINE + 28
    drawn = (
        f'<text x="16" y="{26 + n * _LINE}" {style} xml:space="preserve">{escape(row)}</text>'
        for n, (style, row) in enumerate(rows)
        if row
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-size="13" '
        'font-family="DejaVu Sans Mono, Menlo, Consolas, monospace">\n'
        '<rect width="100%" height="100%" rx="8" fill="#0d1117"/>\n'
        + "\n".join(drawn)
        + "\n</svg>\n"
    )


if __name__ == "__main__":
    (ROOT / "docs/demo.svg").write_text(terminal(cli("umbrella", "demo").stdout), encoding="utf-8")
    with tempfile.TemporaryDirectory() as folder:
        cli("umbrella", "demo", "--html", page := Path(folder, "report.html"))
        browse(page, "--window-size=900,880", f"--screenshot={ROOT / 'docs/report.png'}")
