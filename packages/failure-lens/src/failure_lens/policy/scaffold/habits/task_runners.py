"""The commands that tox, Nox, PDM and Hatch are set up to run."""

import configparser
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

from failure_lens.policy.scaffold.habits.models import Habit
from failure_lens.policy.scaffold.project import Folder, Table, strings, table

# What stands for the user's own arguments, and its default: `{posargs:tests}`.
_USER_ARGUMENTS = re.compile(r"\{(?:posargs|args)(?::([^{}]*))?\}")
_INTERPRETER = re.compile(r"\{env_?python\}")
_NOX_COMMAND = re.compile(r"""session\.run\(((?:\s*["'][^"'\n]*["'],?)+)""")
_CHECKING_SCRIPT = re.compile(r"tests?|lint|check|typing|types|typecheck|mypy|style")


def habits(folder: Folder) -> Iterator[Habit]:
    """Find the commands of a folder's task runners."""
    tools = table(folder.toml("pyproject.toml"), "tool")
    scripts_by_file = {
        "tox.ini": _tox_ini(folder.text("tox.ini")),
        "tox.toml": _tox_table(folder.toml("tox.toml")),
        "hatch.toml": _hatch(folder.toml("hatch.toml")),
        "pyproject.toml": [
            *_tox_table(table(tools, "tox")),
            *_hatch(table(tools, "hatch")),
            *_named_scripts(table(tools, "pdm", "scripts")),
        ],
    }
    for file, scripts in scripts_by_file.items():
        for script in scripts:
            plain = _INTERPRETER.sub("python", _USER_ARGUMENTS.sub(r"\1", script))
            yield from Habit(folder.from_root(file), folder.name).for_script(plain)

    # A noxfile is a program, so only the start of each command can be read.
    in_noxfile = Habit(folder.from_root("noxfile.py"), folder.name, shows_arguments=False)
    for literals in _NOX_COMMAND.findall(folder.text("noxfile.py")):
        yield replace(in_noxfile, words=tuple(re.findall(r"""["']([^"']*)["']""", literals)))


def _tox_ini(text: str) -> list[str]:
    settings = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        settings.read_string(text)
    except configparser.Error:
        return []
    return [settings[section].get("commands", "") for section in settings.sections()]


def _tox_table(settings: Table) -> list[str]:
    scripts = []
    for environment in (table(settings, "env_run_base"), *table(settings, "env").values()):
        commands = table(environment).get("commands")
        if isinstance(commands, list):
            scripts += [shlex.join(strings(command)) for command in commands]
    return scripts


def _hatch(settings: Table) -> list[str]:
    scripts = []
    for environment in table(settings, "envs").values():
        scripts += _named_scripts(table(environment, "scripts"))
    return scripts


def _named_scripts(scripts: Table) -> list[str]:
    found = []
    for name, script in scripts.items():
        if _CHECKING_SCRIPT.fullmatch(name):
            found += strings(script)
            for key in ("cmd", "shell", "composite"):
                found += strings(table(script).get(key))
    return found
