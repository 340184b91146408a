"""Looking into parsed JSON, TOML or YAML of no sure shape."""

from collections.abc import Mapping
from typing import Any


def value_at(data: object, *keys: str) -> Any:
    """Follow keys into nested tables. Return None where the data has another shape."""
    for key in keys:
        data = data.get(key) if isinstance(data, Mapping) else None
    return data


def text_at(data: object, *keys: str) -> str:
    value = value_at(data, *keys)
    return value if isinstance(value, str) else ""


def list_at(data: object, *keys: str) -> list[Any]:
    value = value_at(data, *keys)
    return value if isinstance(value, list) else []
