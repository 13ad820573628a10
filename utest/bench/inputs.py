"""The large traces that benchmarks share: the given ones where they exist, else made here."""

import shutil

from harness import TRACE_CMD, run
from harness.workloads import graph_trace, mixed_trace

# As many as a distribution's kernel has.
SYMBOLS = 150_000


def made(bench, name, make, **storage):
    path = bench.scratch / name
    return path if path.exists() else make().write(path, **storage)


def mixed(bench):
    """About three million events of many kinds, stored as stock stores them."""
    return bench.given("mixed.dat") or made(
        bench, "mixed.dat", lambda: mixed_trace(3_250_000, symbols=SYMBOLS)
    )


def graph(bench):
    """Two million function_graph records."""
    return bench.given("graph.dat") or made(
        bench, "graph.dat", lambda: graph_trace(2_000_000, symbols=SYMBOLS)
    )


def indexed_mixed(bench):
    path = bench.scratch / "mixed-indexed.dat"
    if not path.exists():
        run(TRACE_CMD, "index", shutil.copyfile(mixed(bench), path))
    return path
