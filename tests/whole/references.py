"""docs/cli.md and docs/mcp.md, from the code."""

import json
from importlib import import_module

from typer.main import get_command

from umbrella import server
from umbrella.commands.serve import COMPONENTS
from umbrella.project.root import Project

_GENERATED = "Generated from the code by `UPDATE=1 uv run pytest`."


def commands():
    lines = [
        "# Command lines",
        "",
        f"{_GENERATED} Every command exits 0 when done, 1 for a negative verdict, and 2 for an error.",
    ]
    for package in ("umbrella", "failure_lens", "scope_receipt", "evidence_ledger"):
        name, group = package.replace("_", "-"), get_command(import_module(f"{package}.cli").app)
        lines += _section("##", name, group)
        for word, command in group.commands.items():
            lines += [] if command.hidden else _section("###", f"{name} {word}", command)
    return "\n".join(lines) + "\n"


def _section(level, title, command):
    assert command.help, f"{title} has no help"
    table = (
        ["", "| Argument | Meaning |", "| --- | --- |", *map(_row, command.params)]
        if command.params
        else []
    )
    return ["", f"{level} {title}", "", " ".join(command.help.split()), *table]


def _row(parameter):
    value = (
        parameter.metavar
        or "\\|".join(getattr(parameter.type, "choices", ()))
        or parameter.name.upper()
    )
    if parameter.param_type_name == "option":
        value = ", ".join(parameter.opts) + ("" if parameter.is_flag else f" {value}")
    default = (
        f" Default: `{parameter.default}`." if parameter.default not in (None, False, "") else ""
    )
    return f"| `{value}` | {(parameter.help or '') + default + ' Required.' * parameter.required} |".replace(
        "|  ", "| "
    )


def tools(root):
    app = server.build(Project(root), COMPONENTS, True, 8000)
    lines = [
        "# MCP tools",
        "",
        f"{_GENERATED} `umbrella serve` offers all of these, and each component's `serve` its own.",
        "",
        "A result is one text block of JSON, of at most 8,000 bytes (`serve --max-bytes N`). What is cut has a",
        "`next_offset`, to pass back as `offset`. Unknown arguments are refused. `project` must be a worktree of the",
        "server's repository.",
    ]
    for name, tool in app.tools.items():
        schema = tool.schema()
        arguments = [
            f"`{key}` ({' or '.join(field.get('enum', [field['type']]))}"
            + (
                ", required)"
                if key in schema.get("required", ())
                else f", default {json.dumps(field['default'])})"
                if "default" in field
                else ")"
            )
            for key, field in schema["properties"].items()
        ]
        effect = (
            "Reads only"
            if tool.hints["read_only_hint"]
            else "Runs checks"
            if tool.hints["open_world_hint"]
            else "Writes receipts"
        )
        lines += [
            "",
            f"## {name}",
            "",
            tool.description,
            "",
            f"{effect}. Arguments: {', '.join(arguments)}.",
        ]
    return "\n".join(lines) + "\n"
