"""The large traces that benchmarks share: the given ones where they exist, else made here."""

import re
import shutil
from functools import partial

from harness import TRACE_CMD, ours, run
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


def few_and_many(bench):
    """Two traces alike, of which the second has ten times the events."""
    return [
        made(bench, f"{events}.dat", partial(mixed_trace, events, symbols=SYMBOLS), chunk_pages=32)
        for events in (3_250_000, 32_500_000)
    ]


def indexed_mixed(bench):
    path = bench.scratch / "mixed-indexed.dat"
    if not path.exists():
        run(TRACE_CMD, "index", shutil.copyfile(mixed(bench), path))
    return path


def recordings(bench, count):
    """Copies of mixed(), each of which passes for a recording of its own."""
    data = mixed(bench).read_bytes()
    found = re.search(r"TRACEID.*\n0x(\w+)", ours("dump", "--options", mixed(bench)).out)
    own_id = int(found[1], 16).to_bytes(8, "little") if found else b""
    paths = [bench.scratch / f"copy{number}.dat" for number in range(count)]
    for number, path in enumerate(paths, 1):
        path.write_bytes(data.replace(own_id, number.to_bytes(8, "little")) if found else data)
    return paths


def tenfold(bench, name, apart_s):
    """Ten of those in one indexed file, a buffer each, starting that far apart."""
    path = bench.scratch / name
    if not path.exists():
        copies = recordings(bench, 10)
        offsets = [f"--offset={copy}={n * apart_s}s" for n, copy in enumerate(copies)]
        ours("merge", "-o", path, *offsets, *copies)
    return path


def in_sequence(bench):
    return tenfold(bench, "sequence.dat", 100)


def interleaved(bench):
    return tenfold(bench, "interleaved.dat", 0)
