"""Cutting each language into units."""

from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from failure_lens.context.cutting import grammars, reader
from failure_lens.context.cutting.units import Import
from receipt_core.digest import digest

TYPESCRIPT = """\
import { rate as vat } from "./tax.js";
import * as money from "../money";

export interface Item { net: number }

/** A basket. */
export class Cart<T> {
  items: T[] = [];

  @cached
  total(): number {
    const add = (a, b) => a + b;
    return this.items.reduce(add);
  }
  clear = () => {
    this.items = [];
  };
}

export const empty = <T,>() => new Cart<T>();
"""
JAVASCRIPT = """\
const { rate } = require("./tax");

Cart.prototype.total = function () {
  return rate();
};

describe("a cart", () => {
  it.each([1])("adds tax", () => {
    expect(1).toBe(1);
  });
});
"""
GO = """\
package shop

type Cart[T any] struct {
	items []T
}

// Total adds up.
func (c *Cart[T]) Total() int {
	return len(c.items)
}

func New() {}
"""
RUST = """\
pub struct Cart<T> { items: Vec<T> }

impl<T> Display for Cart<T> {
    /// Shows it.
    fn fmt(&self) {}
}

#[cfg(test)]
mod tests {
    #[test]
    fn shows() {}
}
"""
JAVA = """\
import shop.tax.Rates;

public class Cart {
    public Cart() {}

    @Override
    public String toString() {
        return "";
    }
}
"""
PYTHON = """\
from ..tax import rate as vat

class Cart:
    @(
        cached
    )
    def total(self):
        import shop.money as money
"""
SOURCES = {
    "cart.ts": TYPESCRIPT,
    "cart.tsx": TYPESCRIPT,
    "cart.js": JAVASCRIPT,
    "cart.go": GO,
    "cart.rs": RUST,
    "Cart.java": JAVA,
    "cart.py": PYTHON,
}


@pytest.fixture(scope="module")
def parse(tmp_path_factory):
    root = tmp_path_factory.mktemp("sources").resolve()

    def parse_source(name, source):
        (root / name).write_bytes(source.encode())
        return reader.parse(root, name, digest(source.encode()))

    return parse_source


@pytest.mark.parametrize(
    ("name", "functions"),
    [
        ("cart.ts", {"Cart.total": (10, 14), "Cart.clear": (15, 17), "empty": (20, 20)}),
        ("cart.tsx", {"Cart.total": (10, 14), "Cart.clear": (15, 17), "empty": (20, 20)}),
        ("cart.js", {"total": (3, 5), "a cart.adds tax": (8, 10)}),
        ("cart.go", {"Cart.Total": (7, 10), "New": (12, 12)}),
        ("cart.rs", {"Cart.fmt": (4, 5), "tests.shows": (10, 11)}),
        ("Cart.java", {"Cart.Cart": (4, 4), "Cart.toString": (6, 9)}),
        ("cart.py", {"Cart.total": (4, 8)}),
    ],
)
def test_each_function_is_one_unit_with_its_comments(parse, name, functions):
    units = parse(name, SOURCES[name]).units
    found = {unit.symbol: (unit.start, unit.end) for unit in units if not unit.is_declaration}
    assert found == functions


@pytest.mark.parametrize(
    ("name", "imports"),
    [
        ("cart.ts", [Import("vat", "./tax.js", "rate"), Import("money", "../money", "")]),
        ("cart.js", [Import("rate", "./tax", "rate")]),
        ("Cart.java", [Import("Rates", "shop/tax", "Rates")]),
        ("cart.py", [Import("vat", "./../tax", "rate"), Import("money", "shop/money", "")]),
    ],
)
def test_imports_are_found(parse, name, imports):
    assert parse(name, SOURCES[name]).imports == imports


def test_a_long_function_that_wraps_a_module_is_cut_at_its_inner_functions(parse):
    inner = "".join(f"  function step{n}() {{\n    return {n};\n  }}\n" for n in range(30))
    units = parse("steps.js", f"function factory() {{\n{inner}}}\n").units
    assert "factory.step29" in [unit.symbol for unit in units]


def test_without_the_grammars_other_languages_are_cut_into_windows(parse, monkeypatch):
    monkeypatch.setattr(grammars, "installed", list)
    [unit] = parse("cart.go", GO).units
    assert unit.symbol == "<module>"
    assert "Total" in unit.defines


@pytest.mark.parametrize("name", SOURCES)
@given(data=st.data())
def test_every_line_of_even_broken_code_is_in_exactly_one_unit(parse, name, data):
    pieces = data.draw(st.lists(st.sampled_from(SOURCES[name].split("\n")), max_size=30))
    source = "".join(piece + data.draw(st.sampled_from("\n\n ")) for piece in pieces)
    lines = source.split("\n")

    units = parse(name, source).units

    for earlier, later in pairwise(units):
        assert earlier.end < later.start
    covered = set()
    for unit in units:
        assert unit.text.split("\n") == lines[unit.start - 1 : unit.end]
        covered.update(range(unit.start, unit.end + 1))
    assert covered >= {number for number, line in enumerate(lines, 1) if line.strip()}
