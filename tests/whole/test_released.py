"""A program written against any release keeps working. Additions pass; no record is rewritten."""

import json
from pathlib import Path

import pytest

from tests.whole.surface import PARTS, api, inputs, results

RELEASES = sorted(Path(__file__).with_name("fixtures").glob("release-*"))
PATH = ["path", "POSITIONAL_OR_KEYWORD"]
LIMIT = ["limit", "POSITIONAL_OR_KEYWORD", "10"]


@pytest.mark.parametrize("name", PARTS)
def test_all_that_was_released_is_still_offered(name, tmp_path):
    part = PARTS[name]
    present = part.describe(tmp_path.resolve())
    assert RELEASES
    for release in RELEASES:
        released = json.loads((release / f"{name}.json").read_text(encoding="utf-8"))
        broken = list(part.breaks(released, present))
        assert not broken, "\n".join(broken)


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ([PATH, LIMIT, ["strict", "KEYWORD_ONLY", "False"]], []),
        ([PATH, LIMIT, ["strict", "KEYWORD_ONLY"]], ["read: strict is new and required"]),
        ([PATH], ["read: limit is gone"]),
        ([LIMIT, PATH], ["read: path moved", "read: limit moved"]),
        ([PATH, ["limit", "KEYWORD_ONLY", "10"]], ["read: limit became KEYWORD_ONLY"]),
        ([PATH, ["limit", "POSITIONAL_OR_KEYWORD", "5"]], ["read: the default of limit changed"]),
    ],
)
def test_the_guard_sees_a_changed_signature(parameters, expected):
    assert list(api.breaks({"read": [PATH, LIMIT]}, {"read": parameters})) == expected


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ({"--as": {"enum": ["json", "md", "text"]}, "--all": {}}, []),
        ({"--as": {"enum": ["json"]}}, ["show: --as accepts fewer values"]),
        ({"--as": {"required": True}}, ["show: --as became required"]),
        ({}, ["show: --as is gone"]),
    ],
)
def test_the_guard_sees_a_changed_flag(flags, expected):
    released = {"show": {"--as": {"enum": ["json", "text"]}}}
    assert list(inputs.breaks(released, {"show": flags})) == expected


def test_the_guard_sees_a_lost_key():
    broken = results.breaks({"show": [".id", ".id: int"]}, {"show": [".id", ".id: str", ".name"]})
    assert list(broken) == ["show no longer returns .id: int"]
