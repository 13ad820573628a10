"""The C library against Debian's, and the Python package against stock's report."""

import os
import sys

from bench import inputs
from harness.clients import CLIENTS, OUR_LIBRARY, against_debian
from harness.paths import BUILD
from harness.process import run

# With its byte code kept, as in an installed package.
PYTHON_PACKAGE = {"PYTHONPATH": str(BUILD / "python"), "PYTHONDONTWRITEBYTECODE": ""}

TABLES = """
import sys, tracecmd
assert tracecmd.Trace(sys.argv[1]).tables()
"""

ITERATION = """
import sys, tracecmd
total = 0
for event in tracecmd.Trace(sys.argv[1]):
    total += event["common_pid"]
"""

# The time leaves out the cluster's start, and the first job, which imports pyarrow.
FLEET = """
import sys, time
from tracecmd.fleet import Fleet
if __name__ == "__main__":
    workers, *paths = sys.argv[1:]
    with Fleet(paths, workers=int(workers), part_bytes=8 << 20) as fleet:
        Fleet(paths, fleet.client, end="+1ms").to_parquet(f"warm{workers}", "sched_switch")
        start = time.perf_counter()
        fleet.to_parquet(f"parquet{workers}")
        print(time.perf_counter() - start)
"""


def bench_iterate_events(bench):
    words = against_debian(CLIENTS / "upstream_walk.c", bench.scratch), "count", inputs.mixed(bench)
    assert run(*words).out == run(*words, env=OUR_LIBRARY).out
    debian, ours = bench.time(*words), bench.time(*words, env=OUR_LIBRARY)
    bench.speedup("tracecmd_iterate_events, against Debian's library", debian, ours, at_least=4)


def bench_python(bench):
    path = inputs.mixed(bench)
    report = bench.stock("report", "-i", path)
    for what, script, target in [("every table", TABLES, 25), ("iteration", ITERATION, 5)]:
        cost = bench.time(sys.executable, "-c", script, path, env=PYTHON_PACKAGE)
        bench.speedup(f"Python: {what}, against stock's report", report, cost, at_least=target)


def bench_fleet(bench):
    paths = [bench.scratch / f"fleet{copy}.dat" for copy in range(2)]
    for path in paths:
        os.link(inputs.indexed_mixed(bench), path)

    def seconds(workers):
        words = sys.executable, "-c", FLEET, workers, *paths
        return float(run(*words, env=PYTHON_PACKAGE, cwd=bench.scratch).out)

    one, two = seconds(1), seconds(2)
    detail = f"{two:.1f} s against {one:.1f} s"
    bench.row("fleet to Parquet: two workers against one", one / two, detail=detail)
