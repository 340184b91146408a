"""A plain function as an MCP tool: its signature is the schema, and its docstring the description."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, get_type_hints

import pydantic

from receipt_core.budget import Json
from receipt_core.errors import ReceiptError
from receipt_core.wire import Delivery


class Reply(NamedTuple):
    """For a tool that has more to say than its JSON."""

    data: Json
    delivery: Delivery | None = None
    png: bytes | None = None
    max_bytes: int | None = None  # the caller's explicit budget, in place of the server's cap


class Tool:
    def __init__(self, function: Callable[..., Json | Reply], hints: Mapping[str, bool]) -> None:
        self.name = function.__name__
        self.description = " ".join((function.__doc__ or "").split())
        self.hints = hints
        self._function = function
        types = get_type_hints(function, include_extras=True)
        fields: dict[str, Any] = {
            name: (types[name], ... if parameter.default is parameter.empty else parameter.default)
            for name, parameter in inspect.signature(function).parameters.items()
        }
        # The SDK would drop a misspelt argument in silence and run with the default.
        config = pydantic.ConfigDict(extra="forbid", strict=True)
        self._arguments = pydantic.create_model(self.name, __config__=config, **fields)

    def schema(self) -> Json:
        """Without pydantic's titles and null branches: clients load every schema into the model's context."""
        schema: Json = self._arguments.model_json_schema()
        del schema["title"]
        for field in schema["properties"].values():
            field.pop("title", None)
            if field.get("default", ...) is None:
                del field["default"]
                field.update(field.pop("anyOf")[0])
        return schema

    def call(self, arguments: Json) -> Reply:
        try:
            checked = self._arguments.model_validate(arguments)
        except pydantic.ValidationError as error:
            faults = "; ".join(
                f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()
            )
            accepted = ", ".join(self._arguments.model_fields) or "no arguments"
            raise ReceiptError(f"{faults}. {self.name} takes {accepted}.") from None
        result = self._function(**dict(checked))
        return result if isinstance(result, Reply) else Reply(result)
