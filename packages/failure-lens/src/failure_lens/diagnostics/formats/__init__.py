"""One module for each tool's output."""

from failure_lens.diagnostics.formats import (
    annotations,
    arrows,
    cargo_test,
    compilers,
    eslint,
    faulthandler,
    go,
    go_test,
    jest,
    linker,
    make,
    mypy,
    node,
    node_test,
    pyright,
    pytest,
    ruff,
    traceback,
    tsc,
    unittest,
    vitest,
)
from failure_lens.diagnostics.scan import Format

# Test runners come first, so that what a test printed is not taken for another tool. make wraps all the rest.
FORMATS: tuple[Format, ...] = (
    *(faulthandler, pytest, unittest, jest, vitest, node_test, cargo_test, go_test),
    *(
        annotations,
        arrows,
        mypy,
        pyright,
        tsc,
        eslint,
        ruff,
        compilers,
        linker,
        go,
        node,
        traceback,
        make,
    ),
)
