import json
import tomllib
from pathlib import Path

import pytest

from tests.support import cli, cli_json, policy, write
from umbrella.clients import NAMES


def contents(root):
    return {
        path.relative_to(root).as_posix(): path.read_bytes()
        for path in root.rglob("*")
        if path.is_file()
    }


@pytest.mark.parametrize("client", NAMES)
def test_init_is_repeatable_and_can_be_undone(tmp_path, client):
    before = contents(
        write(tmp_path, {"failure-lens.toml": policy(a={"code": "", "pass_env": ["DATABASE_URL"]})})
    )

    def init(*flags):
        cli("umbrella", "init", "--client", client, *flags, cwd=tmp_path)
        return contents(tmp_path)

    assert init("--dry-run") == before
    after = init("--allow-execution")
    added = b"".join(data for name, data in after.items() if name not in before).decode()
    assert all(
        word in added
        for word in (
            f"hook stop --client {client}",
            "hook start",
            "--allow-execution",
            "--max-bytes",
        )
    )
    assert ("DATABASE_URL" in added) == (client in ("codex", "cursor", "gemini"))
    assert init("--allow-execution") == after
    assert init("--remove") == before


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_other_settings_are_kept_as_they_were_saved(tmp_path, encoding):
    settings = {
        "model": "é",
        "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "mine"}]}]},
    }
    saved = (
        (json.dumps(settings, indent=4, ensure_ascii=False) + "\n")
        .replace("\n", "\r\n")
        .encode(encoding)
    )
    file = write(tmp_path, {".claude/settings.json": saved, "go.mod": ""}) / ".claude/settings.json"
    cli("umbrella", "init", "--client", "claude-code", cwd=tmp_path)
    assert len(json.loads(file.read_bytes())["hooks"]["Stop"]) == 2
    assert (
        "go"
        in tomllib.loads((tmp_path / "failure-lens.toml").read_text())["checks"]["tests"]["argv"]
    )
    cli("umbrella", "init", "--client", "claude-code", "--remove", cwd=tmp_path)
    assert file.read_bytes() == saved


def test_comments_are_kept_or_the_entry_is_printed_for_pasting(tmp_path):
    write(
        tmp_path,
        {
            ".codex/config.toml": "# mine\nmodel = 'x'\n",
            ".vscode/mcp.json": (jsonc := "{ // mine\n}"),
        },
    )
    cli("umbrella", "init", "--client", "codex", cwd=tmp_path)
    assert (tmp_path / ".codex/config.toml").read_text().startswith("# mine\nmodel = 'x'\n")
    change = cli_json("umbrella", "init", "--client", "vscode", cwd=tmp_path, code=None)["files"][0]
    assert (change["action"], "receipts" in json.loads(change["text"])["servers"]) == (
        "by_hand",
        True,
    )
    assert (tmp_path / ".vscode/mcp.json").read_text() == jsonc


def test_a_refusal_changes_nothing(tmp_path):
    before = contents(write(tmp_path, {".claude/settings.json": "{broken"}))
    assert (
        "not valid JSON"
        in cli("umbrella", "init", "--client", "claude-code", cwd=tmp_path, code=2).stderr
    )
    assert contents(tmp_path) == before
    assert (
        "home folder"
        in cli("umbrella", "init", "--client", "codex", cwd=Path.home(), code=2).stderr
    )
