"""The installed programs, with their commands, flags and arguments."""

from importlib import import_module, metadata

from typer.main import get_command

from tests.whole.surface.inputs import breaks

__all__ = ["breaks", "describe"]

PROGRAMS = ("umbrella", "failure-lens", "scope-receipt", "evidence-ledger")


def describe(folder):
    described = {}
    for program in PROGRAMS:
        for script in metadata.distribution(program).entry_points:
            described[script.name] = {}
        group = get_command(import_module(f"{program.replace('-', '_')}.cli").app)
        described[program] = _inputs(group)
        for word, command in group.commands.items():
            described[f"{program} {word}"] = _inputs(command)
    return described


def _inputs(command):
    inputs = {}
    arguments = 0
    for parameter in command.params:
        if parameter.param_type_name == "option":
            inputs |= dict.fromkeys(parameter.opts, _details(parameter))
        else:
            arguments += 1
            inputs[f"argument {arguments}"] = _details(parameter)
    return inputs


def _details(parameter):
    details = {"type": "flag" if getattr(parameter, "is_flag", False) else "value"}
    if parameter.required:
        details["required"] = True
    if parameter.default is not None:
        details["default"] = str(parameter.default)
    if parameter.multiple or parameter.nargs == -1:
        details["repeats"] = True
    if hasattr(parameter.type, "choices"):
        details["enum"] = list(parameter.type.choices)
    return details
