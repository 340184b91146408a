"""Start-up, the stop hook and the tool list."""

import json
import sys

from receipt_core.budget import json_size
from tests.benchmarks.measure import Figure, command, ratio, seconds
from tests.support import Server, cli, policy, repository, write


def figures(folder, scale):
    files = {f"src/m{number}.py": f"x = {number}\n" for number in range(50 * scale)}
    root = repository(folder / "project", files | {"failure-lens.toml": policy(tests="")})
    payload = json.dumps({"session_id": "one", "cwd": str(root)})
    cli("umbrella", "hook", "start", "--client", "claude-code", stdin=payload)
    cli("umbrella", "lens", "run", "--execute", cwd=write(root, {"src/m0.py": "edited"}))

    def against_python(name, limit, *words):
        return ratio(
            name,
            *seconds(
                command(*words, cwd=root, stdin=payload.encode(), codes=(0, 1)),
                command(sys.executable, "-c", "pass"),
                repeats=21,
            ),
            limit,
        )

    stop = ("umbrella", "hook", "stop", "--client", "claude-code")
    yield against_python(f"hook stop, {50 * scale} files / python -c pass", 10, *stop)
    yield against_python("failure-lens status / python -c pass", 12, "failure-lens", "status")
    yield against_python("umbrella verify / python -c pass", 12, "umbrella", "verify")
    cli("scope-receipt", "scan", "src", cwd=root)
    yield against_python("scope-receipt report / python -c pass", 12, "scope-receipt", "report")
    yield against_python("evidence-ledger show / python -c pass", 12, "evidence-ledger", "show")
    yield against_python("hook stop, with a scan and a ledger too / python -c pass", 10, *stop)
    with Server("umbrella", "serve", cwd=root) as server:
        yield Figure(
            "the umbrella's tool list", json_size(list(server.tools().values())), 12_000, "B"
        )
