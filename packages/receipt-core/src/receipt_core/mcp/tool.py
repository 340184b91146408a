"""A plain function as an MCP tool. Its signature is the schema, and its docstring describes it."""

import inspect
import os
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, get_type_hints

import pydantic

from receipt_core.budget import Json, json_size
from receipt_core.errors import ReceiptError
from receipt_core.mcp.delivery import Delivery

Offset = Annotated[int, pydantic.Field(ge=0)]
Project = Annotated[
    str | None, pydantic.Field(description="Your git worktree, if not the server's")
]

# Gemini CLI ends a session that repeats one call. A value that is passed back makes each differ.
_CONTINUE = "continue"
# Gemini CLI adds this to every tool's schema for its own use, and then sends it on to us.
_WAIT_FOR_PREVIOUS = "wait_for_previous"


class Reply(NamedTuple):
    """The result of a tool that has more to return than JSON."""

    data: Json
    delivery: Delivery | None = None
    png: bytes | None = None
    max_bytes: int | None = None  # the caller's explicit budget, in place of the server's cap


ToolFunction = Callable[..., Json | Reply]


class Tool:
    """Checks a call's arguments, and passes them to a function. `App.add` explains the flags."""

    def __init__(
        self, function: ToolFunction, *, writes: bool, executes: bool, repeated: bool
    ) -> None:
        self.name = function.__name__
        self.description = " ".join((function.__doc__ or "").split())
        self.hints = {"read_only_hint": not (writes or executes), "open_world_hint": executes}
        if writes or executes:
            self.hints["destructive_hint"] = executes
        self._function = function
        self._is_repeated = repeated
        self._arguments = _arguments_model(function)

    @property
    def added_bytes(self) -> int:
        """How much `call` adds to the JSON that the function returns."""
        return json_size(_new_continuation()) if self._is_repeated else 0

    def schema(self) -> Json:
        """Return the schema of the arguments, kept short as clients show it to the model."""
        schema: Json = self._arguments.model_json_schema()
        del schema["title"]
        for field in schema["properties"].values():
            field.pop("title", None)
            if "default" in field and field["default"] is None:
                del field["default"]
                without_null = field.pop("anyOf")[0]
                field.update(without_null)
        if self._is_repeated:
            schema["properties"][_CONTINUE] = {"type": "string", "description": "From last result"}
        return schema

    def call(self, arguments: Json) -> Reply:
        """Run the function, or raise `ReceiptError` if the arguments do not fit it."""
        result = self._function(**self._checked(arguments))
        reply = result if isinstance(result, Reply) else Reply(result)
        if self._is_repeated:
            return reply._replace(data=reply.data | _new_continuation())
        return reply

    def _checked(self, arguments: Json) -> Json:
        own = dict(arguments)
        own.pop(_WAIT_FOR_PREVIOUS, None)
        if self._is_repeated:
            own.pop(_CONTINUE, None)
        try:
            return dict(self._arguments.model_validate(own))
        except pydantic.ValidationError as error:
            faults = []
            for fault in error.errors():
                place = ".".join(map(str, fault["loc"]))
                faults.append(f"{place}: {fault['msg']}")
            accepted = ", ".join(self._arguments.model_fields) or "no arguments"
            raise ReceiptError(f"{'; '.join(faults)}. {self.name} takes {accepted}.") from None


def _arguments_model(function: ToolFunction) -> type[pydantic.BaseModel]:
    types = get_type_hints(function, include_extras=True)
    fields: dict[str, Any] = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.default is parameter.empty:
            fields[name] = types[name]
        else:
            fields[name] = (types[name], parameter.default)
    # The SDK would drop a misspelt argument in silence and run with the default.
    config = pydantic.ConfigDict(extra="forbid", strict=True)
    return pydantic.create_model(function.__name__, __config__=config, **fields)


def _new_continuation() -> Json:
    return {_CONTINUE: f"c{os.urandom(4).hex()}"}
