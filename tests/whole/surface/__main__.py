"""Record a new release: `uv run python -m tests.whole.surface tests/whole/fixtures/release-N`.

The folder must not exist yet, so the record of an earlier release cannot be rewritten.
"""

import json
import sys
import tempfile
from pathlib import Path

from tests.whole.surface import PARTS


def main():
    release = Path(sys.argv[1])
    release.mkdir()
    for name, part in PARTS.items():
        with tempfile.TemporaryDirectory() as scratch:
            description = part.describe(Path(scratch).resolve())
        lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in description.items()]
        (release / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
